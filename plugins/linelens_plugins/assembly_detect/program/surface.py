"""Compares a whole board with good ones, cell by cell: joints, leads, and all between the parts."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import cv2
import numpy as np

from linelens.sdk import Picture, resize, spread
from linelens_plugins.assembly_detect.boxes import Floats
from linelens_plugins.assembly_detect.placements.geometry import Box
from linelens_plugins.assembly_detect.program.comparing import (
    CELL,
    SURFACE_CLASSES,
    Scores,
    SurfaceNetwork,
)
from linelens_plugins.assembly_detect.program.model import Mask, Program

_Span = tuple[slice, int, int]

_BLOCK, _RIM = 4, 2
"""In cells: what is judged again at a time, and how much round it is shown with it."""
_TILE = (_BLOCK + 2 * _RIM) * CELL
_PIECE, _PIECE_RIM = 56, 3
_PLAY, _LEANING_PLAY = 4, 16
"""How far a tile may be moved to fit, in pixels."""
_PAD = _TILE + _LEANING_PLAY
_ROUNDS, _TRUSTED_LOOKS = (0, 1, 3, 7, 31), 7
_PLAIN_LEVELS, _PLAIN_PIXELS, _PLAIN_PLAY = 45, 0.15, np.ones((7, 7), np.uint8)
_MOST_TILES, _UNKNOWN = 120, 9
_WORTH_ANOTHER_LOOK = 0.6
_REACH, _MASS = 13, 15
"""A fault is called where the odds over the limits, within so many cells, add up to so much."""


class SurfaceJudge:
    def __init__(self, program: Program, network: SurfaceNetwork) -> None:
        self._program, self._network = program, network
        self.shape = program.limits.shape
        self._to_cells = np.divide(self.shape[::-1], program.mask.shape[::-1])
        self.cell = float(1 / self._to_cells[0])
        """In pixels of the reference."""
        looks = [self.reduced(each) for each in program.looks]
        self._looks = [_padded(each) for each in looks]
        self._coarse = np.stack([self._by_cell(each) for each in looks])
        cells = cv2.resize(
            255 * program.mask.view(np.uint8), self.shape[::-1], None, 0, 0, cv2.INTER_AREA
        )
        self.watched: Mask = cells > 100
        self._leaning = self.cells_of([it.extent for it in program.plan.parts if it.leans], 1)
        self._leaning |= program.plan.parallax > 0

    def reduced(self, board: Picture) -> Picture:
        return resize(board, self.shape[1] * CELL, self.shape[0] * CELL)

    def cells_of(self, boxes: Sequence[Box], margin: float = 0) -> Mask:
        cells = np.zeros(self.shape, np.uint8)
        for box in boxes:
            self.paint(cells, box, 1, margin)
        return cells > 0

    def paint(self, cells: np.ndarray, box: Box, value: int, margin: float) -> None:
        """Those cells whose middle is in `box`, or within `margin` cells of it."""
        grow = (2 * margin - 1) * self.cell
        grown = Box(box.centre, max(box.length + grow, 0), max(box.width + grow, 0), box.angle_deg)
        corners = np.rint(16 * (grown.corners() * self._to_cells - 0.5)).astype(np.int32)
        cv2.fillConvexPoly(cells, corners, (value,), shift=4)

    def to_reference(self, cells: np.ndarray) -> Floats:
        """Columns and rows, counted from the corner of the first cell."""
        return np.asarray(cells / self._to_cells)

    def unlikeness(self, reduced: Picture, without: int | None = None) -> Scores:
        """Looks × cells, by colour alone. It says which looks are worth asking first."""
        gaps = abs(self._coarse - self._by_cell(reduced)).sum(3) * self.watched
        if without is not None:
            gaps[without] = 1e6
        return np.asarray(gaps, np.float32)

    def first_look(self, reduced: Picture, look: int) -> Scores:
        """The odds of a fault, then the logits of SURFACE_CLASSES."""
        logits = self._whole(self._looks[look][_PAD:-_PAD, _PAD:-_PAD], reduced)
        logits[0][self._program.distrusted[look]] = _UNKNOWN
        return logits

    def second_looks(
        self,
        logits: Scores,
        reduced: Picture,
        unlikeness: Scores,
        limits: Scores,
        thorough: bool = False,
    ) -> Scores:
        """What is near its limit is held against other looks too, and keeps the kindest answer."""
        most = limits.size if thorough else _MOST_TILES
        if not (blocks := self._suspects(scores_of(logits[0] - limits), most)):
            return logits
        seen, usable = _padded(reduced), int((unlikeness[:, 0, 0] < 1e6).sum())
        for first, last in pairwise(_ROUNDS):
            scores = scores_of(logits[0] - limits)
            blocks = [each for each in blocks if scores[each].max() > _WORTH_ANOTHER_LOOK]
            trials = [
                (block, int(look))
                for block in blocks[: most // min(last - first, 12)]
                for look in self._ranked(unlikeness, block)[:usable][first:last]
            ]
            if trials:
                self._try(trials, seen, logits, wary=first >= _TRUSTED_LOOKS)
        return logits

    def _whole(self, good: Picture, seen: Picture) -> Scores:
        """In pieces that stay in the processor's cache."""
        logits = np.zeros((1 + len(SURFACE_CLASSES), *self.shape), np.float32)

        def compare(piece: tuple[_Span, _Span]) -> None:
            (rows, above, below), (columns, left, right) = piece
            if self.watched[rows, columns].any():
                pixels = np.s_[None, above * CELL : below * CELL, left * CELL : right * CELL]
                (answer,) = self._network.compare(good[pixels], seen[pixels])
                logits[:, rows, columns] = answer[
                    :,
                    rows.start - above : rows.stop - above,
                    columns.start - left : columns.stop - left,
                ]

        pieces = (
            (down, across)
            for down in _pieces(self.shape[0], _PIECE)
            for across in _pieces(self.shape[1], _PIECE**2 // (down[2] - down[1]))
        )
        spread(compare, pieces)
        return logits

    def _suspects(self, scores: Scores, most: int) -> list[tuple[slice, slice]]:
        """Blocks that cover all that is near its limit, the worst first."""
        blocks: list[tuple[slice, slice]] = []
        left = scores > _WORTH_ANOTHER_LOOK
        places = np.argwhere(left)
        for row, column in places[np.argsort(-scores[left], kind="stable")].tolist():
            if left[row, column] and len(blocks) < most:
                tops = _starts(row, self.shape[0])
                starts = [(top, it) for top in tops for it in _starts(column, self.shape[1])]
                around = [np.s_[y : y + _BLOCK, x : x + _BLOCK] for y, x in starts]
                blocks.append(block := max(around, key=lambda it: np.count_nonzero(left[it])))
                left[block] = False
        return blocks

    def _ranked(self, unlikeness: Scores, block: tuple[slice, slice]) -> list[int]:
        rows, columns = (slice(max(each.start - 1, 0), each.stop + 1) for each in block)
        barred = 1e4 * self._program.distrusted[:, block[0], block[1]].mean((1, 2))
        ranks: list[int] = np.argsort(unlikeness[:, rows, columns].sum((1, 2)) + barred).tolist()
        return ranks

    def _try(
        self,
        trials: Sequence[tuple[tuple[slice, slice], int]],
        seen: Picture,
        logits: Scores,
        wary: bool,
    ) -> None:
        """Among many looks, one fools the network. So the `wary` must also fit by their colours."""
        good, tiles, moves = [], [], []
        for block, look in trials:
            top, left = ((each.start - _RIM) * CELL + _PAD for each in block)
            play = _LEANING_PLAY if self._leaning[block].any() else _PLAY
            tiles.append(seen[top : top + _TILE, left : left + _TILE])
            around = np.s_[top - play : top + _TILE + play, left - play : left + _TILE + play]
            x, y = _best_move(self._looks[look][around], seen[around], play)
            good.append(self._looks[look][around][y : y + _TILE, x : x + _TILE])
            moves.append((_RIM - round((y - play) / CELL), _RIM - round((x - play) / CELL)))
        answers = self._network.compare(np.stack(good), np.stack(tiles))
        for at, ((block, look), whole, (y, x)) in enumerate(
            zip(trials, answers, moves, strict=True)
        ):
            if wary:
                whole[0][_plainly_differ(good[at], tiles[at])] = _UNKNOWN
            # What the good board has here must also fit where it was moved to. Otherwise a thin
            # part that is missing would only have to be moved out of the way.
            here, there = whole[:, _RIM:-_RIM, _RIM:-_RIM], whole[:, y : y + _BLOCK, x : x + _BLOCK]
            answer = np.where(there[0] > here[0], there, here)
            so_far = logits[:, block[0], block[1]]
            kinder = (answer[0] < so_far[0]) & ~self._program.distrusted[look][block]
            so_far[:, kinder] = answer[:, kinder]

    def _by_cell(self, reduced: Picture) -> Scores:
        return np.sqrt(resize(reduced, self.shape[1], self.shape[0]), dtype=np.float32)


def score_of(excess: Scores) -> float:
    """Of these cells alone."""
    return float(excess.clip(0).sum() / _MASS)


def scores_of(excess: Scores) -> Scores:
    """1 at the limit. A faint but long fault counts as much as a small, plain one."""
    over = excess.clip(0).astype(np.float32)
    near = cv2.boxFilter(over, -1, (_REACH, _REACH), None, (-1, -1), False, cv2.BORDER_CONSTANT)
    return np.asarray(np.where(over > 0, near / _MASS, 0), np.float32)


def _padded(picture: Picture) -> Picture:
    return np.asarray(
        cv2.copyMakeBorder(picture, _PAD, _PAD, _PAD, _PAD, cv2.BORDER_REPLICATE), np.uint8
    )


def _pieces(length: int, most: int) -> Iterator[_Span]:
    """Each with where it starts and ends once it has its rim."""
    edges = np.linspace(0, length, -(-length // most) + 1).round().astype(int).tolist()
    for start, end in pairwise(edges):
        yield slice(start, end), max(start - _PIECE_RIM, 0), min(end + _PIECE_RIM, length)


def _starts(cell: int, length: int) -> list[int]:
    """Of the blocks that hold a cell, those that have it nearest to their middle first."""
    return [min(max(cell - back, 0), length - _BLOCK) for back in (1, 2, 0, 3)]


def _plainly_differ(good: Picture, seen: Picture) -> Mask:
    """The cells near which one tile has a colour that the other has nowhere close by."""
    gaps = [
        cv2.max(
            cv2.subtract(one, cv2.dilate(other, _PLAIN_PLAY)),
            cv2.subtract(cv2.erode(other, _PLAIN_PLAY), one),
        )
        for one, other in ((good, seen), (seen, good))
    ]
    odd = (np.max(gaps, (0, 3)) > _PLAIN_LEVELS).reshape(_TILE // CELL, CELL, -1, CELL).mean((1, 3))
    return np.asarray(cv2.dilate((odd > _PLAIN_PIXELS).view(np.uint8), np.ones((3, 3))) > 0)


def _best_move(good: Picture, seen: Picture, play: int) -> tuple[int, int]:
    """Each tile must be found in the other's surroundings, or a part could be lost from sight."""
    ours, theirs = (
        cv2.resize(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY), None, None, 0.5, 0.5)
        for each in (good, seen)
    )
    tile = np.s_[play // 2 : -play // 2, play // 2 : -play // 2]
    forth = cv2.matchTemplate(ours, theirs[tile], cv2.TM_SQDIFF)
    back = cv2.matchTemplate(theirs, ours[tile], cv2.TM_SQDIFF)[::-1, ::-1]
    steps = abs(np.arange(play + 1) - play // 2) / play
    costs = np.maximum(forth, back) * (1 + 0.4 * np.hypot(steps, steps[:, None]))
    y, x = divmod(int(costs.argmin()), play + 1)
    return 2 * x, 2 * y
