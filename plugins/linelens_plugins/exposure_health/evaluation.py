"""Scores verdicts on folders of maps, and on each unit's true tilt where labels.csv gives it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from pydantic import Field

from linelens import sdk
from linelens.sdk import Example, LabelledFile, LinelensError, Outcome, Verdict

HEALTHY = ("healthy", "good", "ok", "pass")

_LEAST_TILT_DEG = 0.1
_NEAR_AZIMUTH_DEG = 15


class ExposureEvaluation(sdk.Evaluation):
    """The added figures are of units that are truly tilted by 0.1° or more."""

    tilts_determined: float | None = None
    inclination_error_deg: float | None = None
    azimuths_within_15: float | None = None
    intervals_holding: float | None = Field(default=None, description="95% is right.")


def evaluate(dataset: Path, judge: sdk.Judge) -> ExposureEvaluation:
    """A map is right if it passes when it is healthy, and fails when it is not."""
    folders = sdk.split_folders(dataset, "test")
    tabled = any((folder / "labels.csv").is_file() for folder in (dataset, *folders))
    rows = sdk.read_labels(dataset, "test") if tabled else []
    examples = [row.example for row in rows] or list(_by_folder(folders))
    verdicts = judge(examples, [{}] * len(examples))

    confusion: dict[str, Counter[str]] = defaultdict(Counter)
    outcomes: Counter[tuple[bool, Outcome]] = Counter()
    for example, verdict in zip(examples, verdicts, strict=True):
        confusion[str(example.label)][verdict.reason] += 1
        outcomes[str(example.label).casefold() in HEALTHY, verdict.outcome] += 1
    return ExposureEvaluation(
        model=verdicts[0].model,
        count=len(verdicts),
        accuracy=(outcomes[True, Outcome.PASS] + outcomes[False, Outcome.FAIL]) / len(verdicts),
        escapes=outcomes[False, Outcome.PASS],
        false_calls=outcomes[True, Outcome.FAIL],
        good_stopped=sum(outcomes[True, each] for each in Outcome if each is not Outcome.PASS),
        review_rate=sum(each.outcome is Outcome.REVIEW for each in verdicts) / len(verdicts),
        errors=sum(each.outcome is Outcome.ERROR for each in verdicts),
        confusion={label: dict(reasons) for label, reasons in confusion.items()},
        **_tilt_figures(rows, verdicts),
    )


def _by_folder(folders: Sequence[Path]) -> Iterator[Example]:
    """Maps in no class folder are healthy, as they are for `train`."""
    for folder in folders:
        for example in sdk.find_examples([folder], input="grid"):
            *above, _ = example.files[""].relative_to(folder).parts
            yield Example(example.id, example.files, above[0] if above else HEALTHY[0])


def _tilt_figures(rows: Sequence[LabelledFile], verdicts: Sequence[Verdict]) -> dict[str, float]:
    tilted, scores = 0, []
    for row, verdict in zip(rows, verdicts, strict=False):
        by_ref = {finding.ref: finding.measurements for finding in verdict.findings}
        truths = zip(_numbers(row, "inclinationdeg"), _numbers(row, "azimuthdeg"), strict=False)
        for number, (inclination, azimuth) in enumerate(truths, 1):
            if inclination < _LEAST_TILT_DEG:
                continue
            tilted += 1
            said = by_ref.get(f"U{number}", {})
            seen = {key: each for key, each in said.items() if each is not None}
            if "inclination_deg" in seen:
                turn = abs((seen["azimuth_deg"] - azimuth + 180) % 360 - 180)
                held = seen["inclination_low_deg"] <= inclination <= seen["inclination_high_deg"]
                error = abs(seen["inclination_deg"] - inclination)
                scores.append((error, turn <= _NEAR_AZIMUTH_DEG, held))
    figures = {"tilts_determined": len(scores) / tilted} if tilted else {}
    if scores:
        keys = ("inclination_error_deg", "azimuths_within_15", "intervals_holding")
        figures |= zip(keys, np.mean(scores, 0).tolist(), strict=True)
    return figures


def _numbers(row: LabelledFile, column: str) -> list[float]:
    cell = row.cells.get(column, "")
    try:
        return [float(each.replace(",", ".")) for each in cell.split("|")] if cell else []
    except ValueError:
        raise LinelensError(f"{row.place}: {cell!r} is not numbers with | between") from None
