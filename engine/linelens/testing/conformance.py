"""What a station relies on in any inspector, as checks that need no engine."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from linelens.base.errors import describe
from linelens.imaging.pictures import Picture
from linelens.inspection.jobs import Job
from linelens.models.registry import StoredModel
from linelens.plugin.inspector import Inspector, Report, Sample
from linelens.plugin.scene import Scene
from linelens.testing.inspectors import Bench, as_job
from linelens.testing.specimens import ODD_SIZES, USUAL_SIZE, blanks, blotches, ordinary_frames
from linelens_contracts import Outcome

# Room for a batch's other order of arithmetic.
_TOLERANCE = 1e-3


class Check(NamedTuple):
    name: str
    passed: bool
    detail: str


class Fault(Exception):
    pass


def check_inspector(inspector: type[Inspector[Any, Any]], **options: Any) -> None:
    """Assert that an inspector conforms. The options are those of `run_checks`."""
    __tracebackhide__ = True
    assert_passed(run_checks(inspector, **options))


def assert_passed(checks: Iterable[Check]) -> None:
    __tracebackhide__ = True
    if failed := [check for check in checks if not check.passed]:
        raise AssertionError("\n".join(f"{check.name}: {check.detail}" for check in failed))


def run_checks(
    inspector: type[Inspector[Any, Any]],
    *,
    scene: Scene | None = None,
    paths: Sequence[Path] = (),
    model: Path | StoredModel | None = None,
    settings: Mapping[str, Any] | None = None,
    expect: Mapping[str, Any] | None = None,
    deadline_ms: float = 1000,
) -> Iterator[Check]:
    """Each check as it ends. Ordinary frames come from `paths`, else from `scene`."""
    suite = _Suite(partial(Bench, inspector, model, settings, expect), deadline_ms)
    for name, check in (
        ("loading", suite.loading),
        ("ordinary frames", partial(suite.ordinary_frames, scene, paths, expect or {})),
        ("speed", suite.speed),
    ):
        yield (result := run_check(name, check))
        if not result.passed:  # The rest would build on it, or take too long.
            return
    for check in (suite.batches, suite.odd_sizes, suite.blank_frames, suite.determinism):
        yield run_check(check.__name__.replace("_", " "), check)


def run_check(name: str, check: Callable[[], str]) -> Check:
    try:
        return Check(name, True, check())
    except Fault as fault:
        return Check(name, False, str(fault))
    except (Exception, SystemExit) as error:
        return Check(name, False, describe(error))


class _Suite:
    """Each check returns what it found to hold, or raises."""

    def __init__(self, make_bench: Callable[[], Bench], deadline_ms: float) -> None:
        self._make_bench = make_bench
        self._deadline_ms = deadline_ms
        self._frames: dict[str, Job] = {}
        self._reports: dict[str, Report] = {}

    def loading(self) -> str:
        self._bench = self._load()
        return f"model {self._bench.step.model_ref or 'none'}"

    def ordinary_frames(
        self, scene: Scene | None, paths: Sequence[Path], expect: Mapping[str, Any]
    ) -> str:
        self._frames = ordinary_frames(self._bench.step, scene, paths, expect)
        self._reports = {name: self._alone(name, job) for name, job in self._frames.items()}
        decided = [name for name, each in self._reports.items() if each.outcome != Outcome.ERROR]
        if not decided:
            first = next(iter(self._reports.values()))
            raise Fault(
                f"each is an error ({first.reason}: {first.summary}); "
                "give it pictures and an expectation that it can decide on"
            )
        # An expectation under which something passes is the likeliest to let a blank pass too.
        self._expect = self._frames[
            min(decided, key=lambda n: self._reports[n].outcome.code)
        ].expect
        return ", ".join(report.outcome for report in self._reports.values())

    def speed(self) -> str:
        slowest_ms = 0.0
        for name, job in self._frames.items():
            slowest_ms = max(slowest_ms, self._milliseconds(job))
            if slowest_ms > self._deadline_ms:
                raise Fault(f"{name} takes {slowest_ms:.1f} ms of {self._deadline_ms:g}")
        return f"the slowest frame takes {slowest_ms:.1f} ms of {self._deadline_ms:g}"

    def batches(self) -> str:
        small = self._job(blotches((160, 120), 0), self._expect)
        frames = {**self._frames, "a smaller picture": small}
        alone = {**self._reports, "a smaller picture": self._bench.run([small])[0]}
        for names in (list(self._frames), list(frames)[::-1]):
            reports = _as_one_batch(self._bench, [frames[name] for name in names])
            for name, report in zip(names, reports, strict=True):
                _compare(alone[name], report, f"{name}, alone and in a batch")
        return "the same reports as alone, in either order and with mixed sizes"

    def odd_sizes(self) -> str:
        for seed, size in enumerate(ODD_SIZES):
            job = self._job(blotches(size, seed), self._expect)
            self._alone(f"a picture of {size[0]}×{size[1]}", job)
        return f"no crash at {len(ODD_SIZES)} sizes, from one pixel up"

    def blank_frames(self) -> str:
        grey = np.full((*reversed(USUAL_SIZE), 3), 128, np.uint8)
        self._alone("a flat grey picture", self._job(grey, self._expect))
        for name, picture in blanks().items():
            for expect in (self._expect, {}):
                if self._alone(name, self._job(picture, expect)).outcome == Outcome.PASS:
                    raise Fault(f"{name} passes; where nothing can be seen, answer `review`")
        return "black, dark and white do not pass"

    def determinism(self) -> str:
        for bench, when in ((self._bench, "later"), (self._load(), "in a second instance")):
            for name, job in reversed(self._frames.items()):
                _compare(self._reports[name], bench.run([job])[0], f"{name}, at first and {when}")
        return "the same reports later, and from a second instance"

    def _load(self) -> Bench:
        with ThreadPoolExecutor(1) as thread:  # As in a worker, which inspects on another.
            return thread.submit(self._make_bench).result()

    def _job(self, picture: Picture, expect: Mapping[str, Any]) -> Job:
        return as_job(dict.fromkeys(self._bench.step.views, picture), expect)

    def _alone(self, name: str, job: Job) -> Report:
        (report,) = self._bench.run([job])
        if report.reason == "crashed":
            raise Fault(f"{name}: {report.summary}")
        return report

    def _milliseconds(self, job: Job) -> float:
        """The better of two tries, so that another program's burst is not held against it."""
        took = []
        for _ in range(2):
            started = time.perf_counter()
            self._bench.run([job])
            took.append(time.perf_counter() - started)
        return min(took) * 1000


def _as_one_batch(bench: Bench, jobs: Sequence[Job]) -> list[Report]:
    """The pipeline hides a failed batch by trying its frames one by one, so this watches it."""
    inspect, faults = bench.inspector.inspect, []

    def watched(samples: Sequence[Sample[Any]]) -> Sequence[Report]:
        try:
            reports = list(inspect(samples))
            if len(reports) != len(samples):
                raise ValueError(f"{len(reports)} reports came back")
        except Exception as error:
            faults.append(f"a batch of {len(samples)}: {describe(error)}")
            raise
        return reports

    vars(bench.inspector)["inspect"] = watched
    try:
        reports = bench.run(jobs)
    finally:
        vars(bench.inspector)["inspect"] = inspect
    if faults:
        raise Fault(faults[0])
    return reports


def _compare(first: Report, second: Report, occasion: str) -> None:
    dumps = (each.model_dump(mode="json", exclude={"summary"}) for each in (first, second))
    if difference := next(_differences("report", *dumps), None):
        raise Fault(f"{occasion}: {difference}")


def _differences(place: str, first: Any, second: Any) -> Iterator[str]:
    if isinstance(first, list) and isinstance(second, list):
        first, second = ({"count": len(each), **dict(enumerate(each))} for each in (first, second))
    if isinstance(first, dict) and isinstance(second, dict):
        for key in first | second:
            yield from _differences(f"{place}.{key}", first.get(key), second.get(key))
    elif isinstance(first, float) and isinstance(second, float):
        if not math.isclose(first, second, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE):
            yield f"{place} is {first:g}, then {second:g}"
    elif first != second:
        yield f"{place} is {first!r}, then {second!r}"
