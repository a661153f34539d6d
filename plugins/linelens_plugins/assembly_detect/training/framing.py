"""Learns how a whole board is framed, from pictures in which only its parts are boxed.

What lies between the parts is board, and what lies along the picture's edges is mostly ground.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.cluster.vq import kmeans

from linelens.sdk import Picture
from linelens_plugins.assembly_detect.boxes import Floats
from linelens_plugins.assembly_detect.detection.framing import (
    Extent,
    Framing,
    Mask,
    Palette,
    covered,
    describe,
    hull,
    nearest,
    room,
)

_MOST_PICTURES, _CELLS_FROM_EACH, _LOOKS = 120, 60, 64
_RIM_CELLS = 4
_LIGHT = (0.1, 0.08, 0.08, 0.01)
"""How far another day's light may move each value of a look."""
_CLEARLY_BOARD = 2
_ROUNDS = 3
_ODD_PERCENT = 5
_A_CORNER, _ALONG_AN_EDGE = 0.15, 0.5
_LEAST_SEEN, _LEAST_FILLED = 0.75, 0.7
_PLAY = 0.08


def learn_framing(boxed: Sequence[tuple[Picture, Floats]]) -> Framing:
    """From pictures, each with the boxes of its parts."""
    if not boxed:
        return Framing()
    shares = [boxes / np.tile(picture.shape[1::-1], 2) for picture, boxes in boxed]
    least_room = np.min([room(each) for each in shares], 0) - _PLAY
    by_room = Framing(least_room=least_room.clip(0).round(3).tolist())
    step = len(boxed) // _MOST_PICTURES + 1
    cells, shares = [describe(picture) for picture, _ in boxed[::step]], shares[::step]
    boards = [hull(covered(own, each.shape[:2])) for each, own in zip(cells, shares, strict=True)]
    grounds = [_rim(each) & ~each for each in boards]
    rng = np.random.default_rng(0)
    for _ in range(_ROUNDS):
        if not any(each.any() for each in grounds):
            return by_room
        palette = _palette(_sample(cells, boards, rng), _sample(cells, grounds, rng), rng)
        regions = [palette.region(each, own) for each, own in zip(cells, shares, strict=True)]
        boards = [hull(each) for each in regions]
        grounds = [~_widened(each) for each in boards]
    extents = [Extent.of(each) for each in regions]
    contact = np.percentile([each.contact for each in extents], 100 - _ODD_PERCENT, axis=0)
    filled = np.median([seen.sum() / own.sum() for seen, own in zip(regions, boards, strict=True)])
    # In a close-up, or on a ground like the board, there is no outline to go by.
    unseen = contact > _ALONG_AN_EDGE
    if filled < _LEAST_FILLED or unseen.sum() > 2:
        return by_room
    area = np.percentile([each.area for each in extents], _ODD_PERCENT)
    return Framing(
        palette=palette,
        most_contact=(contact + _A_CORNER).round(3).tolist(),
        least_area=round(_LEAST_SEEN * area, 4),
        least_room=(unseen * by_room.least_room).tolist(),
    )


def _palette(board: Floats, ground: Floats, rng: np.random.Generator) -> Palette:
    looks, _ = kmeans(np.vstack([board, ground]), _LOOKS, iter=1, thresh=1e-3, seed=rng)
    looks = looks.round(3)
    ours, theirs = (
        np.bincount(nearest(each, looks), minlength=len(looks)) / len(each)
        for each in (board, ground)
    )
    return Palette(looks=looks.tolist(), on_board=(ours > _CLEARLY_BOARD * theirs).tolist())


def _sample(cells: Sequence[Floats], masks: Sequence[Mask], rng: np.random.Generator) -> Floats:
    pairs = zip(cells, masks, strict=True)
    drawn = np.vstack([rng.choice(each[own], _CELLS_FROM_EACH) for each, own in pairs if own.any()])
    return np.asarray(drawn + rng.normal(0, _LIGHT, drawn.shape))


def _rim(like: Mask) -> Mask:
    rim = np.ones_like(like)
    rim[_RIM_CELLS:-_RIM_CELLS, _RIM_CELLS:-_RIM_CELLS] = False
    return rim


def _widened(mask: Mask) -> Mask:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * _RIM_CELLS + 1,) * 2, np.uint8)) > 0
