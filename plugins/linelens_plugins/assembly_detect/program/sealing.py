"""Writes a program as a bundle, with what it has been proven to see."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from linelens import sdk
from linelens.sdk import Bundle, Finding, Golden
from linelens.training.golden import write_golden
from linelens.training.progress import say
from linelens_plugins.assembly_detect.program.inspecting import ProgramBoards
from linelens_plugins.assembly_detect.program.model import FORMAT, Part, Plan, Program
from linelens_plugins.assembly_detect.program.proving import Prover
from linelens_plugins.assembly_detect.program.views import as_views
from linelens_plugins.assembly_detect.settings import AssemblySettings, ExpectedBoard

_MOST_NAMED = 12


def seal(
    inspector: str, program: Program, prover: Prover, out: Path, origin: Mapping[str, Any]
) -> Bundle:
    surface, parts = prover.prove_surface(), program.plan.parts
    coverage = _coverage(parts)
    unchecked = {part.ref: part.unchecked for part in parts if part.unchecked}
    for line in _told(len(parts), coverage, surface, unchecked):
        say(line)
    program.save(out)
    views = [view.name for view in program.plan.views]
    enough = min(program.plan.frame_size) if program.plan.photo_scale > 1.9 and not views else None
    manifest = sdk.Manifest(
        inspector=inspector,
        views=views,
        preprocessing={"program": {"format": FORMAT, "enough_pixels": enough}},
        metrics={"parts": len(parts), "coverage": coverage, "unchecked": unchecked}
        | {"surface_covered": round(surface, 3)},
        origin=dict(origin),
    )
    golden = _golden(Bundle.seal(out, manifest), prover, program.plan, out)
    return Bundle.seal(out, manifest.model_copy(update={"golden": golden}))


def _coverage(parts: Sequence[Part]) -> dict[str, dict[str, Any]]:
    tried: dict[str, list[Part]] = defaultdict(list)
    for part in parts:
        for fault in part.caught:
            tried[fault].append(part)
    return {
        fault: {"planted": len(some), "missed": [it.ref for it in some if not it.caught[fault]]}
        for fault, some in tried.items()
    }


def _told(
    count: int, coverage: Mapping[str, Any], surface: float, unchecked: Mapping[str, str]
) -> Iterator[str]:
    yield f"The program has {count} parts. Of the faults that were planted, it sees:"
    for fault, each in coverage.items():
        missed = f"; not at {_listed(each['missed'])}" if each["missed"] else ""
        yield f"  {fault:<11}{each['planted'] - len(each['missed'])} of {each['planted']}{missed}"
    yield f"  {'blobs':<11}{surface:.0%} of those between the parts"
    by_cause = defaultdict(list)
    for ref, cause in unchecked.items():
        by_cause[cause].append(ref)
    for cause, refs in by_cause.items():
        yield f"Unchecked, since {cause}: {', '.join(refs)}"
    if unchecked:
        yield "Every board goes to review until the setting `waive` names those parts."


def _listed(refs: Sequence[str]) -> str:
    more = len(refs) - _MOST_NAMED
    return ", ".join(refs[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def _golden(bundle: Bundle, prover: Prover, plan: Plan, out: Path) -> list[Golden]:
    """The board with one part missing, which a loaded program must name."""
    boards = ProgramBoards(bundle, AssemblySettings())
    for part in [each for each in plan.parts if each.caught.get("missing")][:3]:
        picture = prover.planter.planted([part], "missing")
        views = as_views(picture, plan.views) if plan.views else {"": picture}
        report = boards.report(sdk.Sample(views, ExpectedBoard()))
        scores = [each.measurements["score"] or 0 for each in report.findings]
        if (
            scores
            and report.findings[0].ref == part.ref
            and scores[0] > 1.5 * max(scores[1:], default=1)
        ):
            first = report.findings[0]
            return write_golden(out, [(views, [Finding(label=first.label, text=first.text)])])
    return []
