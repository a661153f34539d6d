"""Named places on a board, given on a reference picture of it."""

from dataclasses import dataclass
from functools import cached_property

from linelens.base.named_files import NamedFile

Box = tuple[int, int, int, int]


@dataclass(frozen=True, eq=False)
class Layout:
    """A reference picture, and every box on it that a recipe inspects."""

    reference: NamedFile
    boxes: tuple[Box, ...]
    boards: int = 1
    """How many a frame shows, unless it says."""
    outline: Box | None = None
    """Of the board in the reference, if that was given."""
    bad_mark: Box | None = None

    @cached_property
    def _key(self) -> str:
        """Each region of each frame looks its layout up, so that must not go through them all."""
        return f"{self.reference.sha256} {self!r}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layout) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


@dataclass(frozen=True)
class Region:
    name: str
    box: Box
    layout: Layout
