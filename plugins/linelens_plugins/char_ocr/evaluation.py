"""Scores readings against labels.csv."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from pydantic import Field

from linelens.sdk import Evaluation, Judge, LabelledFile, LinelensError, Outcome, Verdict
from linelens_plugins.char_ocr.alphabet import UNKNOWN, differences, fold, split_lines, unreadable

_NOTHING = "(none)"


class TextEvaluation(Evaluation):
    """`accuracy` is the share of pictures with every labelled line read exactly."""

    lines: int
    line_accuracy: float
    character_accuracy: float = Field(description="One, less the edits for each true character.")


def labelled_lines(row: LabelledFile) -> list[str]:
    lines = split_lines(row.cells["text"])
    if strange := unreadable("".join(lines)):
        raise LinelensError(f"{row.place}: cannot read {strange!r}; write {UNKNOWN} in its place")
    return lines


def pair_up(truths: Sequence[str], read: Sequence[str]) -> list[int | None]:
    """For each true line, the place of the read line that is nearest, with none used twice."""
    distances = sorted(
        (len(differences(fold(truth), fold(text))), row, column)
        for row, truth in enumerate(truths)
        for column, text in enumerate(read)
    )
    pairs: list[int | None] = [None] * len(truths)
    for _, row, column in distances:
        if pairs[row] is None and column not in pairs:
            pairs[row] = column
    return pairs


def score_text(rows: Sequence[LabelledFile], judge: Judge) -> TextEvaluation:
    """Each picture is read with nothing expected, then checked against its label. One that was
    misread is also checked against the misreading: if that passes, a wrong part would escape.

    Lines that are read but not labelled do not count. An empty label means a blank part.
    """
    examples, truths = [row.example for row in rows], [labelled_lines(row) for row in rows]
    unprompted = judge(examples, [{}] * len(rows))
    markings = list(map(_marking, rows, truths))
    prompted = judge(examples, [{"text": lines} if lines else {} for lines in markings])
    confusion: dict[str, Counter[str]] = defaultdict(Counter)
    right_lines = right_pictures = escapes = 0
    for example, lines, verdict in zip(examples, truths, unprompted, strict=True):
        pairs = zip(map(fold, lines), _nearest_texts(lines, verdict), strict=True)
        wrong = [(truth, text) for truth, text in pairs if truth != text]
        for _, was, became in (edit for pair in wrong for edit in differences(*pair)):
            confusion[was or _NOTHING][became or _NOTHING] += 1
        right_lines += len(lines) - len(wrong)
        right_pictures += not wrong if lines else not verdict.findings
        traps = [{"text": text} for _, text in wrong if text and UNKNOWN not in text]
        trapped = judge([example] * len(traps), traps) if lines else [verdict]
        escapes += any(each.outcome is Outcome.PASS for each in trapped)
    line_count = sum(map(len, truths))
    characters = sum(len(fold(line)) for lines in truths for line in lines)
    edits = sum(counts.total() for counts in confusion.values())
    outcomes = Counter(verdict.outcome for verdict in prompted)
    return TextEvaluation(
        model=unprompted[0].model,
        count=len(rows),
        accuracy=right_pictures / len(rows),
        escapes=escapes,
        false_calls=outcomes[Outcome.FAIL],
        good_stopped=sum(
            bool(lines) and verdict.outcome is not Outcome.PASS
            for lines, verdict in zip(markings, prompted, strict=True)
        ),
        review_rate=outcomes[Outcome.REVIEW] / len(rows),
        errors=outcomes[Outcome.ERROR],
        confusion={was: dict(counts.most_common()) for was, counts in sorted(confusion.items())},
        lines=line_count,
        line_accuracy=right_lines / max(line_count, 1),
        character_accuracy=max(0, 1 - edits / max(characters, 1)),
    )


def _marking(row: LabelledFile, lines: Sequence[str]) -> list[str]:
    """Less what no station expects: lines with an unknown sign, and those flagged as silkscreen."""
    places = split_lines(row.cells.get("lines", ""))
    on_board = {at for at, place in enumerate(places) if "s" in place.split()}
    return [line for at, line in enumerate(lines) if at not in on_board and UNKNOWN not in line]


def _nearest_texts(lines: Sequence[str], verdict: Verdict) -> list[str]:
    read = [fold(finding.text or "") for finding in verdict.findings]
    return ["" if place is None else read[place] for place in pair_up(lines, read)]
