"""Named places on a board, given on a reference picture of it."""

from dataclasses import dataclass

from linelens.base.named_files import NamedFile

Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Layout:
    """A reference picture, and every box on it that a recipe inspects."""

    reference: NamedFile
    boxes: tuple[Box, ...]

    def __hash__(self) -> int:
        """Each region of each frame looks its layout up, so this must not go through them all."""
        return hash((self.reference, len(self.boxes)))


@dataclass(frozen=True)
class Region:
    name: str
    box: Box
    layout: Layout
