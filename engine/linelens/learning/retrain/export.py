"""Makes one dataset of a model's reviewed frames and of what it learnt before."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from linelens.base.errors import LinelensError
from linelens.bus.zeromq.capture import Copy, as_files, region_as_files
from linelens.data.labels import find_label
from linelens.imaging.locating import Locator
from linelens.imaging.pictures import Undecodable
from linelens.inspection.loading import load_inspector
from linelens.inspection.steps import unregistered_model
from linelens.journal.reviews import Review
from linelens.learning.archive.kept import read_kept
from linelens.learning.evidence import decisions, reviews_by_key
from linelens.learning.line import Line, Place, read_line
from linelens.learning.retrain import coreset
from linelens.learning.retrain.dataset import REVIEWED, Lesson, write_dataset
from linelens.learning.retrain.teaching import NOT_KEPT, Untaught, label_taught
from linelens.learning.subjects import active_model, model_to_retrain
from linelens_contracts import Verdict


def export_dataset(
    home: Path, model: str, out: Path, earlier: Path | None = None, reviews_only: bool = False
) -> "Syllabus":
    line = read_line(home)
    syllabus = Syllabus(line, model_to_retrain(line, model))
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise LinelensError(f"{out} is not empty; name a new folder")
    syllabus.write(out, earlier, reviews_only)
    return syllabus


class Syllabus:
    """What the next version of a model is to learn."""

    def __init__(self, line: Line, name: str) -> None:
        self.name = name
        self.taught = Counter[str]()
        """Reviewed frames, by label."""
        self.left_out = Counter[str]()
        """Reviews, by the cause."""
        self._line, self._users = line, line.users[name]
        first = next(iter(self._users.values()))
        if (model := active_model(line, name)) is None:
            raise LinelensError(f"{first.inspector} has no model yet: `linelens train` makes one")
        self.model, self.settings = model, first.settings
        kind = line.planner.plugins.inspector(first.inspector)
        self.inspector = load_inspector(kind, model.open(), first.settings)
        self._reviews = reviews_by_key(line.home)
        self._plan, self._locator = cache(line.planner.plan), cache(Locator)

    def write(self, out: Path, earlier: Path | None, reviews_only: bool = False) -> None:
        assert self.inspector.learns_from is not None
        before = [] if reviews_only else self._earlier(earlier)
        lessons = self._merged(self._reviewed(), before)
        labels = self.inspector.require_bundle().manifest.labels
        self.taught = write_dataset(lessons, out, self.inspector.learns_from, labels)

    @property
    def summary(self) -> str:
        return f"{self.taught.total()} reviewed frames to learn from{self._causes}"

    @property
    def _causes(self) -> str:
        return "".join(f"; {count} reviews {cause}" for cause, count in self.left_out.items())

    def _merged(self, reviewed: Iterator[Lesson], earlier: Iterable[Lesson]) -> Iterator[Lesson]:
        """Reviews come first, so that a lack of them shows before anything slow is done."""
        names = set()
        for lesson in reviewed:
            names.add(lesson.name)
            yield lesson
        if not names:
            raise LinelensError(f"{self.name} has no reviewed frame to learn from{self._causes}")
        for lesson in earlier:
            if lesson.name not in names and (label := self._label_now(lesson)) is not None:
                yield lesson._replace(label=label)

    def _reviewed(self) -> Iterator[Lesson]:
        stations = {(place.station, place.inspection) for place in self._users}
        for (row, inspection), review in self._reviews.items():
            if (review.station, inspection) not in stations:
                continue
            verdict = decisions(self._line.home, row).get(inspection)
            if verdict is None or verdict.inspector != self.inspector.name:
                continue
            if Place(verdict.station, verdict.recipe, inspection) in self._users:
                if isinstance(lesson := self._lesson(verdict, review), Lesson):
                    yield lesson
                else:
                    self.left_out[lesson.cause] += 1

    def _lesson(self, verdict: Verdict, review: Review) -> Lesson | Untaught:
        if isinstance(label := label_taught(self.inspector, verdict, review), Untaught):
            return label
        if (kept := read_kept(self._line.home, review.result)) is None:
            return NOT_KEPT
        steps = self._plan(verdict.station, verdict.recipe).steps
        step = next(each for each in steps if each.name == review.inspection)
        try:
            copy = Copy("", "", False, 0, {view: kept.views[view] for view in step.views})
            if region := step.region:
                files = region_as_files(copy, step.views, region, self._locator(region.layout))
            else:
                files = as_files(copy)
        except (KeyError, Undecodable):
            return Untaught("are of frames that cannot be read")
        if not coreset.declared_views(self.inspector):
            files = {"": files[step.views[0]]}
        return Lesson(f"review-{review.result}-{verdict.id}", label, files)

    def _label_now(self, lesson: Lesson) -> str | None:
        """A review of an earlier round may have been changed or undone since."""
        if not (named := REVIEWED.fullmatch(lesson.name)):
            return lesson.label
        verdicts = decisions(self._line.home, row := int(named["row"])).values()
        for verdict in verdicts:
            if verdict.id == named["verdict"]:
                review = self._reviews.get((row, verdict.inspection))
                label = review and label_taught(self.inspector, verdict, review)
                return label if isinstance(label, str) else None
        return lesson.label  # From another journal.

    def _earlier(self, dataset: Path | None) -> Iterable[Lesson]:
        inspector, bundle = self.inspector, self.inspector.require_bundle()
        if dataset:
            lessons = list(coreset.choose(inspector, dataset))
            known = [lesson.label for lesson in lessons]
            classes = bundle.manifest.labels if inspector.learns_from == "classes" else []
            if lost := [label for label in classes if not find_label(label, known)]:
                raise LinelensError(f"{dataset} has no {lost[0]!r}, which would be forgotten")
            return lessons
        if coreset.CORESET in bundle.manifest.files:
            return coreset.read_coreset(bundle)
        if not inspector.needs_coreset:
            return []
        if self._is_shipped and (scene := self._line.planner.plugins.scenes.get(inspector.name)):
            return coreset.rendered(inspector, scene)
        raise LinelensError(
            f"{self.model.ref} holds no sample of what it learnt, and would forget all of it. "
            f"Once, name its dataset: linelens retrain {self.name} --earlier DATASET"
        )

    @property
    def _is_shipped(self) -> bool:
        """A station's own first version is the model that was shipped at the time."""
        if self.model.ref.version <= 1 and not any(each.model for each in self._users.values()):
            return True
        shipped = self.inspector.shipped_model
        return bool(shipped and unregistered_model(shipped).ref.sha256 == self.model.ref.sha256)
