"""Named places on a board, given on a reference picture of it."""

from dataclasses import dataclass

from linelens.base.named_files import NamedFile

Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Layout:
    """A reference picture, and every box on it that a recipe inspects."""

    reference: NamedFile
    boxes: tuple[Box, ...]


@dataclass(frozen=True)
class Region:
    name: str
    box: Box
    layout: Layout
