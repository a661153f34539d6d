"""What the benchmarks of board programs share."""

import io
from collections.abc import Callable, Iterable
from contextlib import redirect_stderr
from pathlib import Path
from tempfile import mkdtemp

import cv2

from benchmarks.report import scratch
from linelens.sdk import Bundle, Finding, Outcome, Report
from linelens.testing.inspectors import Bench, as_job
from linelens_plugins.assembly_detect.inspector import AssemblyDetect

Inspect = Callable[..., Report]


def dataset(good: Iterable[Path]) -> Path:
    (folder := Path(mkdtemp(dir=scratch())) / "good").mkdir()
    for number, file in enumerate(good):
        (folder / f"{number:02}{file.suffix}").symlink_to(file)
    return folder.parent


def teach(good: Iterable[Path], **options: object) -> Bundle:
    cv2.setNumThreads(1)
    with redirect_stderr(io.StringIO()):
        return AssemblyDetect.train(dataset(good), Path(mkdtemp(dir=scratch())), options)


def retrain(start: Bundle, accepted: Iterable[Path]) -> Bundle:
    inspector = AssemblyDetect(start, AssemblyDetect.Settings())
    with redirect_stderr(io.StringIO()):
        return inspector.retrain(dataset(accepted), Path(mkdtemp(dir=scratch())))


def inspector(bundle: Bundle, **settings: object) -> Inspect:
    """From a file, its bytes or a picture to a report."""
    bench = Bench(AssemblyDetect, bundle.folder, settings, None)

    def inspect(content, expect=None):
        content = content.read_bytes() if isinstance(content, Path) else content
        return bench.run([as_job({"": content}, expect)])[0]

    return inspect


def calls(report: Report) -> list[Finding]:
    return [each for each in report.findings if each.outcome in (Outcome.FAIL, Outcome.REVIEW)]


def passing(reports: Iterable[Report]) -> list[bool]:
    return [each.outcome is Outcome.PASS for each in reports]


def told(runs: list[list[bool]]) -> str:
    """Over all choices of the taught photos, then for each."""
    right, count = sum(map(sum, runs)), sum(map(len, runs))
    each = f" ({', '.join(str(sum(run)) for run in runs)})" if len(runs) > 1 else ""
    return f"{right} of {count}, {right / max(count, 1):.1%}{each}"
