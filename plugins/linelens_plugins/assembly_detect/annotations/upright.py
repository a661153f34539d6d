"""Boxes on photos that the camera turned by a quarter, and that were stored on their side.

A tool may state the stored size, yet have shown the photo either as stored or upright.
"""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from linelens_plugins.assembly_detect.annotations.model import Marked
from linelens_plugins.assembly_detect.boxes import as_boxes

_CLOCKWISE, _ANTICLOCKWISE = 6, 8
_SLACK = 1.02


def made_upright(pictures: list[Marked]) -> list[Marked]:
    """Where the boxes do not tell which it was, `Marked.boxes` refuses them."""
    turns = {each.file: turn for each in pictures if (turn := _unapplied_turn(each))}
    by_source: dict[Path, list[Marked]] = defaultdict(list)
    for each in pictures:
        if each.file in turns:  # One file for each picture is still the work of one tool.
            by_source[each.source.parent].append(each)
    mended: dict[Path, Marked] = {}
    for group in by_source.values():
        as_stored = all(_fits(each, each.size) for each in group)
        upright = all(_fits(each, each.size[::-1]) for each in group)
        # Label Studio, which calls its export so, shows photos as a browser does.
        if upright and (not as_stored or group[0].source.name == "result.json"):
            mended |= {each.file: replace(each, size=each.size[::-1]) for each in group}
        elif as_stored and not upright:
            mended |= {each.file: _turned(each, turns[each.file]) for each in group}
    return [mended.get(each.file, each) for each in pictures]


def _unapplied_turn(marked: Marked) -> int | None:
    width, height = marked.size
    if width == height:
        return None
    try:
        with Image.open(marked.file) as opened:
            stored, turn = opened.size, opened.getexif().get(ExifTags.Base.Orientation)
    except (
        OSError,
        ValueError,
        SyntaxError,
        Image.DecompressionBombError,
    ):  # Named when it is read.
        return None
    return turn if turn in (_CLOCKWISE, _ANTICLOCKWISE) and stored == marked.size else None


def _fits(marked: Marked, size: tuple[float, float]) -> bool:
    boxes = as_boxes([mark.box for mark in marked.marks])
    return bool((boxes[:, 2:] <= np.multiply(size, _SLACK)).all())


def _turned(marked: Marked, turn: int) -> Marked:
    width, height = marked.size
    marks = []
    for mark in marked.marks:
        left, top, right, bottom = mark.box
        if turn == _CLOCKWISE:
            box, degrees = (height - bottom, left, height - top, right), mark.degrees - 90
        else:
            box, degrees = (top, width - right, bottom, width - left), mark.degrees + 90
        marks.append(mark._replace(box=box, degrees=degrees % 360))
    return replace(marked, marks=marks, size=(height, width))
