"""Which of a model's classes a name or a placement means."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Protocol

from linelens.sdk import BadExpectation, suggest
from linelens_plugins.assembly_detect.classes import PartClass, plain
from linelens_plugins.assembly_detect.placements import Placement
from linelens_plugins.assembly_detect.settings import AssemblySettings

_BY_DESIGNATOR = {"c": "capacitor", "d": "diode", "f": "fuse", "j": "connector", "l": "inductor"}
_BY_DESIGNATOR |= {"q": "transistor", "r": "resistor", "u": "ic", "ic": "ic", "led": "led"}
_NO_PART = re.compile(r"fiducial|mounting.?hole|^fid\d|^mh\d", re.IGNORECASE)


class Named(Protocol):
    @property
    def ref(self) -> str: ...
    @property
    def value(self) -> str: ...
    @property
    def footprint(self) -> str: ...


def matches(placement: Named, pattern: str) -> bool:
    names = (placement.ref, placement.value, placement.footprint)
    return any(fnmatchcase(name.casefold(), pattern.casefold()) for name in names)


def is_part(placement: Placement) -> bool:
    """Fiducials and mounting holes are listed too, though nothing is placed on them."""
    return not any(map(_NO_PART.search, (placement.ref, placement.footprint, placement.value)))


class Naming:
    def __init__(self, classes: Sequence[PartClass], settings: AssemblySettings) -> None:
        self._classes = classes
        self._fitted = [kind for kind in classes if kind.role == "fitted"]
        self._chosen = {
            pattern: self.named(name, "settings.classes")
            for pattern, name in settings.classes.items()
        }

    def named(self, name: str, key: str) -> PartClass:
        alike = [kind for kind in self._classes if plain(kind.name) == plain(name)]
        if not alike:
            hint = suggest(name, [kind.name for kind in self._classes])
            raise BadExpectation(f"{key}: the model has no class {name!r}; {hint}")
        return next((kind for kind in alike if kind.name == name), alike[0])

    def class_of(self, placement: Placement) -> PartClass | None:
        """By the settings, else by its value, its footprint, or the letters of its reference."""
        for pattern, kind in self._chosen.items():
            if matches(placement, pattern):
                return kind
        letters = re.sub(r"[\d_].*", "", placement.ref.casefold())
        first_word = re.split(r"[,/_]|(?<!\d)\s", placement.value)[0]
        for name in (placement.value, first_word, placement.footprint, _BY_DESIGNATOR.get(letters)):
            called = [kind for kind in self._fitted if name and plain(name) in _names(kind)]
            if called:
                return called[0] if len(called) == 1 else None
        return None


def shows(seen: PartClass, expected: PartClass) -> bool:
    """Whether `seen` is the expected part, or its empty holes."""
    return seen is expected or (seen.role == "empty" and bool(_names(seen) & _names(expected)))


def _names(kind: PartClass) -> set[str]:
    return {plain(name) for name in (kind.name, *kind.values)}
