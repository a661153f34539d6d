"""Compares a shadow's verdicts in the journal with the active model's."""

import threading
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from linelens.base.errors import LinelensError
from linelens.journal.opening import FILE_NAME
from linelens.journal.reads import Reader, reading
from linelens.learning.comparison import Comparison, Difference, differ
from linelens.learning.evidence import Key, is_escape, reviews_by_key
from linelens.models.registry import Registry
from linelens_contracts import ModelRef, Outcome

_SHOWN = 50
_tallying = threading.Lock()


@dataclass
class _Tally:
    """Of the shadow's rows so far, so that a page which asks again reads only the new ones."""

    last_row: int = 0
    frames: int = 0
    differing: list[Key] = field(default_factory=list)
    waved: dict[Key, Outcome] = field(default_factory=dict)

    def catch_up(self, journal: Reader, model: ModelRef, active: str) -> None:
        for number, row, before, after in journal.shadow_pairs(model.sha256, active, self.last_row):
            self.last_row, self.frames = number, self.frames + 1
            if differ(before, after):
                self.differing.append((row, after.inspection))
                if after.outcome is Outcome.PASS:
                    self.waved[row, after.inspection] = before.outcome


@lru_cache(maxsize=16)
def _tally(home: Path, journal_file: int, sha256: str, active: str) -> _Tally:
    return _Tally()


def compare_shadow(home: Path, reference: str) -> Comparison:
    """`NAME@VERSION`, or `NAME` for the version that was last its shadow."""
    model, reviews = _shadow_of(Registry(home), reference), reviews_by_key(home)
    active = Registry(home).find(model.name).ref
    if active == model:  # It has been promoted since.
        active = Registry(home).previous(model.name).ref
    with _tallying, reading(home) as journal:
        tally = _tally(home, (home / FILE_NAME).stat().st_ino, model.sha256, active.sha256)
        tally.catch_up(journal, model, active.sha256)

        def pair(key: Key) -> Difference | None:
            for _, row, before, after in journal.shadow_pairs(
                model.sha256, active.sha256, row=key[0]
            ):
                if after.inspection == key[1]:
                    return Difference.of(row, before, after, reviews.get(key))
            return None

        escapes = [key for key, was in tally.waved.items() if is_escape(was, reviews.get(key))]
        shown = dict.fromkeys([*reversed(escapes), *tally.differing[: -_SHOWN - 1 : -1]])
        comparison = Comparison(
            candidate=str(model),
            active=str(active),
            frames=tally.frames,
            differing=len(tally.differing),
            escapes=len(escapes),
            differences=list(filter(None, map(pair, list(shown)[:_SHOWN]))),
        )
        for reviewed in filter(None, map(pair, reviews)):
            comparison.count_reviewed(reviewed)
    return comparison


def _shadow_of(registry: Registry, reference: str) -> ModelRef:
    if "@" not in reference:
        changes = registry.record(reference).changes
        if not (versions := [each.version for each in changes if each.action == "shadow"]):
            raise LinelensError(f"{reference} has had no shadow yet")
        reference += f"@{versions[-1]}"
    return registry.find(reference).ref
