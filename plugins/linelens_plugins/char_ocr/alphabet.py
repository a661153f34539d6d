"""The characters that are read, and which of them count as the same."""

from collections.abc import Iterable, Sequence
from string import ascii_letters, digits

import numpy as np

SIGNS = "-./+#:()_&,*%\N{MICRO SIGN}\N{GREEK CAPITAL LETTER OMEGA}±"
UNKNOWN = "?"
"""What is read for any other sign."""
CHARACTERS = digits + ascii_letters + SIGNS + UNKNOWN + " "
"""The reader's classes, after the blank at 0. A model may lack some."""
SAME_SHAPE = "ckopsuvwxz"
"""Letters whose two cases differ only in size."""

_FOLDING = str.maketrans(SAME_SHAPE + "OI", SAME_SHAPE.upper().replace("O", "0") + "01")
# Keyboards and data sheets have two code points for each of these.
_TWINS = str.maketrans(
    "\N{GREEK SMALL LETTER MU}\N{OHM SIGN}", "\N{MICRO SIGN}\N{GREEK CAPITAL LETTER OMEGA}"
)


def fold(text: str) -> str:
    """`text` as it is matched: no spaces, 0 for O, 1 for I, and one case where both look alike."""
    return "".join(text.split()).translate(_FOLDING)


def unify(text: str) -> str:
    return text.translate(_TWINS)


def split_lines(text: str) -> list[str]:
    lines = unify(text).replace("|", "\n").splitlines()
    return [" ".join(line.split()) for line in lines if line.strip()]


def unreadable(text: str, known: Iterable[str] = CHARACTERS) -> str:
    """The characters of `text` that the reader has no class for."""
    return "".join(sorted(set(text).difference(known)))


def classes_of(labels: Sequence[str]) -> list[int]:
    """Where a model's classes, with the blank first, stand among today's."""
    return [0, *(1 + CHARACTERS.index(label) for label in labels)]


SHAPES = ["", *sorted(set(fold(CHARACTERS)))]
"""The folded classes. A space is a blank."""
TO_SHAPES = np.array(
    [[fold(char) == shape for shape in SHAPES] for char in ("", *CHARACTERS)], np.float32
)
"""Sums the chances of the reader's classes into those of SHAPES."""


def _same_start(one: str, other: str) -> int:
    unequal = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(unequal, min(len(one), len(other)))


def differences(truth: str, read: str) -> list[tuple[int, str, str]]:
    """The fewest edits from one to the other: place in `truth`, what was there, what is instead."""
    same = _same_start(truth, read)  # Most texts differ in a character or two.
    truth, read = truth[same:], read[same:]
    tail = _same_start(truth[::-1], read[::-1])
    truth, read = truth[: len(truth) - tail], read[: len(read) - tail]
    costs = [list(range(len(read) + 1))]
    for row, wanted in enumerate(truth, 1):
        above, here = costs[-1], [row]
        for column, got in enumerate(read):
            here.append(min(above[column] + (wanted != got), above[column + 1] + 1, here[-1] + 1))
        costs.append(here)
    edits = []
    row, column = len(truth), len(read)
    while cost := costs[row][column]:
        wanted, got = truth[row - 1 : row], read[column - 1 : column]
        if row and column and cost == costs[row - 1][column - 1] + (wanted != got):
            row, column = row - 1, column - 1
        elif row and cost == costs[row - 1][column] + 1:
            row, got = row - 1, ""
        else:
            column, wanted = column - 1, ""
        if wanted != got:
            edits.append((same + row, wanted, got))
    return edits[::-1]
