"""Runs kept frames through another model or recipe, and tells what would change."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice

from linelens.base.errors import LinelensError, suggest
from linelens.config import Config
from linelens.inspection.jobs import Claims, Job
from linelens.inspection.pipeline import Pipeline
from linelens.inspection.plans import Plan
from linelens.inspection.verdicts import make_verdict
from linelens.learning.archive.kept import SHELVES, Kept, kept_files, read_kept
from linelens.learning.comparison import Comparison, Difference, differ
from linelens.learning.evidence import Outcomes, Replayed, decisions, reviews_by_key
from linelens.learning.line import Line
from linelens_contracts import Verdict

Pairs = list[tuple[Verdict, Verdict]]
"""What was decided, and what would be."""


def replay_model(
    line: Line,
    reference: str,
    station: str | None = None,
    most: int | None = None,
    rows: Iterable[int] | None = None,
) -> Comparison:
    """In place of its other versions; if no station uses those, of its inspector's models.

    It is compared with the active version, which is run too on frames that another decided.
    """
    model = line.planner.registry.find(reference)
    places = set(line.users.get(model.ref.name, ())) or {
        place for place, each in line.inspections() if each.inspector == model.inspector
    }
    if not places:
        raise LinelensError(f"no station uses {model.inspector}, whose model {model.ref} is")
    config = line.config.model_copy(deep=True)
    for place, inspection in Line(line.home, config).inspections():
        if place in places:
            inspection.model = str(model.ref)
    runner, as_now = Runner(Line(line.home, config)), Runner(line)
    active = line.planner.registry.find(model.ref.name).ref
    users = line.users.get(model.ref.name, {})
    following = {place for place, each in users.items() if "@" not in (each.model or "")}
    noted: Outcomes = {}

    def run(row: int, kept: Kept, given: dict[str, Verdict]) -> Pairs:
        names = [name for name in given if (kept.station, kept.recipe, name) in places]
        if not (names := [name for name in names if given[name].inspector == model.inspector]):
            return []
        job = Job(kept.views, {name: given[name].expect for name in names})
        verdicts = runner.run(kept, kept.recipe, job, frozenset(names))
        own = {name for name in names if (kept.station, kept.recipe, name) in following}
        decided_by = {name: given[name].model for name in own if active != model.ref}
        if older := {
            name for name, it in decided_by.items() if not it or it.sha256 != active.sha256
        }:
            job = Job(kept.views, {name: given[name].expect for name in older})
            given |= {
                it.inspection: it for it in as_now.run(kept, kept.recipe, job, frozenset(older))
            }
        for verdict in verdicts:
            if (name := verdict.inspection) in own:
                noted[row, name] = given[name].outcome, verdict.outcome
        return [(given[verdict.inspection], verdict) for verdict in verdicts]

    comparison = _compare(line, str(model.ref), run, station, most, rows)
    Replayed(line, model.ref).add(noted)
    return comparison


def replay_recipe(
    line: Line, config: Config, recipe: str | None, station: str | None, most: int | None
) -> Comparison:
    """Each frame goes through `recipe`, or its own, as in `config`. Its worst verdict counts."""
    recipes = {
        (name, each)
        for name, settings in config.stations.items()
        for each in settings.all_recipes
        if station in (None, name)
    }
    if recipe and recipe not in (known := {each for _, each in recipes}):
        raise LinelensError(f"unknown recipe {recipe!r}; {suggest(recipe, known)}")
    runner = Runner(Line(line.home, config))

    def run(_: int, kept: Kept, given: dict[str, Verdict]) -> Pairs:
        if (kept.station, recipe or kept.recipe) not in recipes:
            return []
        verdicts = runner.run(kept, recipe or kept.recipe, Job(kept.views, kept.header.expect))
        return [(_worst(list(given.values())), _worst(verdicts))]

    return _compare(line, recipe or str(config.path), run, station, most)


class Runner:
    def __init__(self, line: Line) -> None:
        self._planner = line.planner
        self._pipeline = Pipeline(line.planner.plugins.inspector)
        self._loaded = cache(self._load)

    def run(
        self, kept: Kept, recipe: str, job: Job, only: frozenset[str] | None = None
    ) -> list[Verdict]:
        plan = self._loaded(kept.station, recipe, only)
        job = job._replace(claims=Claims.of(kept.header))
        answers = zip(plan.inspections, self._pipeline.run(plan.steps, [job])[0], strict=True)
        return [make_verdict(each, kept.header, answer, 0) for each, answer in answers]

    def load(self, station: str, recipe: str) -> None:
        self._loaded(station, recipe, None)

    def _load(self, station: str, recipe: str, only: frozenset[str] | None) -> Plan:
        plan = self._planner.plan(station, recipe)
        plan = replace(plan, steps=tuple(s for s in plan.steps if only is None or s.name in only))
        for step in plan.steps:
            self._pipeline.load(step)
        return plan


def _compare(
    line: Line,
    candidate: str,
    run: Callable[[int, Kept, dict[str, Verdict]], Pairs],
    station: str | None,
    most: int | None,
    rows: Iterable[int] | None = None,
) -> Comparison:
    if station and station not in line.config.stations:
        hint = suggest(station, line.config.stations)
        raise LinelensError(f"unknown station {station!r}; {hint}")
    reviews, comparison = reviews_by_key(line.home), Comparison(candidate=candidate)

    def newest_first() -> Iterator[Difference]:
        files = (kept_files(line.home, shelf, newest_first=True) for shelf in SHELVES)
        for row in rows or (row for row, _ in heapq.merge(*files, reverse=True)):
            if (kept := read_kept(line.home, row)) and station in (None, kept.station):
                given = decisions(line.home, row)
                for before, after in run(row, kept, given) if given else ():
                    yield Difference.of(row, before, after, reviews.get((row, before.inspection)))

    for pair in islice(newest_first(), most):
        comparison.frames += 1
        comparison.count_reviewed(pair)
        if differ(pair.before, pair.after):
            comparison.differing += 1
            comparison.escapes += pair.escape
            comparison.differences.append(pair)
    comparison.differences.sort(key=lambda each: not each.escape)
    return comparison


def _worst(verdicts: Sequence[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: verdict.outcome.severity)
