"""From the reader's chances, column by column, to the texts that they may spell."""

from collections import defaultdict
from collections.abc import Iterable
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from linelens_plugins.char_ocr.alphabet import CHARACTERS, SHAPES, TO_SHAPES

_NEGLIGIBLE = 5e-4
_BEAM = 12
_SPACE = 1 + CHARACTERS.index(" ")
_CLASSES_OF = {
    shape: np.flatnonzero(each).tolist() for shape, each in zip(SHAPES, TO_SHAPES.T, strict=True)
}


class Candidate(NamedTuple):
    chance: float
    shapes: str
    """Folded, for matching."""
    text: str
    """With its likeliest cases and spaces, for showing."""


def decode(logits: NDArray[np.float32]) -> list[Candidate]:
    """A CTC prefix search: each text's chance is summed over the ways to place it."""
    chances = np.exp(logits - logits.max(1, keepdims=True))
    chances /= chances.sum(1, keepdims=True)
    by_shape = chances @ TO_SHAPES
    options: list[list[tuple[str, float]]] = [[] for _ in by_shape]
    columns, shapes = np.nonzero(by_shape > _NEGLIGIBLE)
    steps = by_shape[columns, shapes].tolist()
    for column, shape, step in zip(columns.tolist(), shapes.tolist(), steps, strict=True):
        options[column].append((SHAPES[shape], step))

    # A state is the text so far, and whether the last column was still its last character.
    beam = {("", False): 1.0}
    places: dict[str, tuple[float, tuple[int, ...]]] = {"": (1, ())}
    for column, choices in enumerate(options):
        if (
            column
            and len(choices) == len(options[column - 1]) == 1
            and (choices[0][0] == options[column - 1][0][0])
        ):
            continue  # The same certain class again changes nothing.
        grown: dict[tuple[str, bool], float] = defaultdict(float)
        for (text, within), chance in beam.items():
            for char, step in choices:
                if chance * step < _NEGLIGIBLE / 10:
                    continue
                longer = text if within and char == text[-1] else text + char
                grown[longer, bool(char)] += chance * step
                if longer != text and chance * step > places.get(longer, (0,))[0]:
                    places[longer] = (chance * step, (*places[text][1], column))
        beam = dict(sorted(grown.items(), key=itemgetter(1), reverse=True)[:_BEAM])
    spaces = chances[:, _SPACE].tolist()
    return pool(
        Candidate(chance, text, _spell(text, places[text][1], chances, spaces))
        for (text, _), chance in beam.items()
        if chance > _NEGLIGIBLE
    )


def written_span(logits: NDArray[np.float32]) -> tuple[float, float]:
    """Where the first and the last character lie, in strip widths from the middle."""
    columns = np.flatnonzero(logits.argmax(1) % _SPACE)  # The space is the last class.
    places = (columns + 0.5) / len(logits) - 0.5
    return places.min(initial=0), places.max(initial=0)


def pool(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Those of the same shapes added up, likeliest first."""
    pooled: dict[str, Candidate] = {}
    for each in sorted(candidates, reverse=True):
        first = pooled.get(each.shapes)
        pooled[each.shapes] = first._replace(chance=first.chance + each.chance) if first else each
    return sorted(pooled.values(), reverse=True)


def weighted(candidates: Iterable[Candidate], weight: float) -> list[Candidate]:
    return [each._replace(chance=each.chance * weight) for each in candidates]


def _spell(
    shapes: str, columns: tuple[int, ...], chances: NDArray[np.float32], spaces: list[float]
) -> str:
    text = ""
    for index, (shape, column) in enumerate(zip(shapes, columns, strict=True)):
        if index and sum(spaces[columns[index - 1] : column]) > 0.6:
            text += " "
        text += CHARACTERS[max(_CLASSES_OF[shape], key=chances[column].item) - 1]
    return text
