"""The models page's view of each model: its versions, and what a retrain would learn from."""

import threading
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from linelens.base.errors import LinelensError
from linelens.console.inspectors import Inspectors
from linelens.data.labels import find_label
from linelens.journal.reads import Reader, reading
from linelens.journal.reviews import Review
from linelens.learning.archive.kept import is_kept
from linelens.learning.line import Line, read_line
from linelens.learning.retrain.teaching import NOT_KEPT, Untaught, label_taught
from linelens.learning.subjects import Subject, subjects
from linelens.models.bundle import Manifest
from linelens.models.registry import Record, Registry, StoredModel

Json = dict[str, Any]


class Overview:
    def __init__(self, home: Path, inspectors: Inspectors) -> None:
        self._home, self._inspectors = home, inspectors
        self._lock = threading.Lock()
        self._reviews: tuple[int, list[Review]] = -1, []
        """Those in force, and the newest row when they were read."""
        self._taught: dict[tuple[int, str, object], tuple[str, str | Untaught]] = {}
        """By review, its recipe and what it teaches."""

    def models(self) -> list[Json]:
        line = read_line(self._home, self._inspectors.plugins)
        with self._lock, reading(self._home) as journal:
            if (newest := journal.newest_review) != self._reviews[0]:
                self._reviews = newest, journal.reviews_in_force()
            return [self._model(line, journal, each) for each in subjects(line)]

    def _model(self, line: Line, journal: Reader, subject: Subject) -> Json:
        places = {(place.station, place.inspection) for place in subject.inspections}
        own = [it for it in self._reviews[1] if (it.station, it.inspection) in places]
        given = sorted({it.label for it in own if it.label})
        lessons, left_out = Counter[str](), Counter[str]()
        users = set(subject.inspections)
        for review in own if subject.learns_from else ():
            recipe, label = self._lesson(journal, review)
            if (review.station, recipe, review.inspection) not in users:
                continue
            if isinstance(label, str) and not is_kept(self._home, review.result):
                label = NOT_KEPT
            if isinstance(label, Untaught):
                left_out[label.cause] += 1
            else:
                lessons[find_label(label, subject.labels) or label] += 1
        pins = ((place, it.model or "") for place, it in line.users[subject.model].items())
        return subject.model_dump(mode="json") | {
            "new_labels": [label for label in given if not find_label(label, subject.labels)],
            "reviews": lessons.total(),
            "lessons": lessons,
            "left_out": left_out,
            "pinned": [(place, model.partition("@")[2]) for place, model in pins if "@" in model],
            "versions": _versions(line.planner.registry, subject.record, subject)
            if subject.record
            else [],
        }

    def _lesson(self, journal: Reader, review: Review) -> tuple[str, str | Untaught]:
        if (key := (review.result, review.inspection, review.at)) not in self._taught:
            case, self._taught[key] = journal.case(review.result), ("", NOT_KEPT)
            for verdict in case.verdicts if case else ():
                if verdict.inspection == review.inspection:
                    with suppress(LinelensError), self._inspectors.lock:
                        inspector = self._inspectors.of(verdict)
                        self._taught[key] = verdict.recipe, label_taught(inspector, verdict, review)
        return self._taught[key]


def _versions(registry: Registry, record: Record, subject: Subject) -> list[Json]:
    """A version's classes are held against those of the one that it was made from, or before it."""
    found: list[Json] = []
    classes: dict[int, list[str]] = {}
    for version in record.versions:
        try:
            manifest = _manifest(registry.stored(record, version))
        except LinelensError as error:
            manifest = Manifest(inspector=record.inspector, origin={"problem": str(error)})
        labels = classes[version.version] = (
            manifest.labels if subject.learns_from == "classes" else []
        )
        parent = manifest.origin.get("retrained", {}).get("from", version.version - 1)
        before, accuracy = classes.get(parent, labels), manifest.metrics.get("accuracy")
        found.append(
            version.model_dump(mode="json")
            | {
                "labels": labels,
                "added": [label for label in labels if label not in before],
                "lost": [label for label in before if label not in labels],
                "accuracy": accuracy if isinstance(accuracy, int | float) else None,
                "origin": _origin(manifest.origin),
            }
        )
    return found


@lru_cache(maxsize=512)
def _manifest(model: StoredModel) -> Manifest:
    return model.open().manifest


def _origin(origin: Json) -> str:
    if made := origin.get("retrained"):
        return (
            f"retrained from version {made['from']} by {made['by']}, on {made['reviews']} reviews"
        )
    plain = {key: it for key, it in origin.items() if isinstance(it, str | int | float)}
    return ", ".join(f"{key} {value}" for key, value in plain.items())[:200] or "trained or added"
