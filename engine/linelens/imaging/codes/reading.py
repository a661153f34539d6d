"""Reads every code in a picture.

Decoders miss small, turned and dotted codes in a large picture, and take long over it. So likely
places are found first, at each scale, and each is cut out upright and cleaned for the decoder.
"""

from collections.abc import Iterator, Sequence
from itertools import filterfalse, islice

import cv2
import numpy as np
from zxingcpp import BarcodeFormat

from linelens.imaging.codes.bars import read_bars
from linelens.imaging.codes.code import Code
from linelens.imaging.codes.decoding import decode
from linelens.imaging.codes.lattice import Lattice, code_lattices
from linelens.imaging.codes.matrices import MATRICES, damaged, read_matrix, read_plainly
from linelens.imaging.codes.spots import Bars, Edges
from linelens.imaging.locating.transforms import Array
from linelens.imaging.pictures import Picture
from linelens.imaging.regions import Box

_WELL_CHECKED = [*MATRICES, BarcodeFormat.Code128, BarcodeFormat.PDF417]
_LEAST_SIDE, _SMALL, _SEARCHED = 32, 0.1e6, 3.2e6
_PIXELS_A_SPOT, _LEAST_SPOTS, _MOST_BARS = 6000, 500, 400
_PLAIN, _FAILURES, _FAILURES_IF_DOUBTFUL = 0.88, 60, 12
_MARGIN, _SPOTS_A_PLAIN_TRY = 0.25, 50


def read_codes(picture: Picture, within: Sequence[Box] | None = None) -> list[Code]:
    """Every code in `picture`, or every one whose middle is `within` some boxes."""
    if within is None:
        codes = _read(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))
    else:
        codes = [code for box in within for code in _read_around(picture, box)]
    unread = [each for each in _each_once(codes) if each.text is None][:_FAILURES]
    # Cut out, it is enlarged as well, and its lattice is taken from other places.
    codes += [code for each in unread for code in _read_around(picture, each.box)]
    return _each_once(codes)


def _read_around(picture: Picture, box: Box) -> list[Code]:
    x, y, width, height = box
    margin = max(round(_MARGIN * max(width, height)), _LEAST_SIDE)
    left, top = max(x - margin, 0), max(y - margin, 0)
    part = picture[top : max(y + height + margin, 0), left : max(x + width + margin, 0)]
    found = _read(cv2.cvtColor(part, cv2.COLOR_RGB2GRAY)) if part.size else []
    return [code for each in found if (code := each.scaled(1, left, top)).lies_in(box)]


def _read(grey: Array) -> list[Code]:
    codes: list[Code] = []

    def read_level(scale: float, fine: Array, coarse: Array) -> None:
        known = [each.scaled(1 / scale) for each in codes if each.text]
        codes.extend(each.scaled(scale) for each in _read_level(fine, Edges(coarse), known))

    for level in _levels(grey):
        read_level(*level)
    if grey.size <= _SEARCHED or not any(each.text for each in codes):
        codes += [each for each in decode(grey, _WELL_CHECKED, np.eye(3), search=True) if each.text]
    # Modules of under 4 pixels cost the most, and are looked for only as a last resort.
    most = _SMALL if any(each.text for each in codes) else _SEARCHED
    if min(grey.shape) >= _LEAST_SIDE and grey.size <= most:
        read_level(0.5, cv2.resize(grey, None, None, 2, 2, cv2.INTER_CUBIC), grey)
    return codes


def _read_level(grey: Array, edges: Edges, known: list[Code]) -> Iterator[Code]:
    """`edges` are of half the size. Places that are `known` are passed over."""

    def is_known(point: Array) -> bool:
        return any(each.covers(point) for each in known)

    failed: dict[bool, list[Lattice]] = {True: [], False: []}
    spots = 2 * edges.matrices(max(grey.size // _PIXELS_A_SPOT, _LEAST_SPOTS)) + 0.5
    for lattice in code_lattices(grey, spots):
        plain = lattice.likeness >= _PLAIN and len(failed[True]) < _FAILURES
        if len(failed[False]) < _FAILURES_IF_DOUBTFUL and not is_known(lattice.centre):
            yield from (found := read_matrix(grey, lattice, thorough=plain))
            known += [each for each in found if each.text]
            if not is_known(lattice.centre):
                failed[plain].append(lattice)
    for spot in islice(filterfalse(is_known, spots), len(spots) // _SPOTS_A_PLAIN_TRY + 2):
        yield from (found := read_plainly(grey, spot))
        known += found
    yield from damaged(failed[True])
    for centre, angle, length, is_low in edges.bars(_MOST_BARS):
        if not is_known(2 * centre):
            yield from (found := read_bars(grey, Bars(2 * centre, angle, 2 * length, is_low)))
            known += [each for each in found if each.text]


def _levels(grey: Array) -> Iterator[tuple[float, Array, Array]]:
    """Each for modules of 4 to 8 of its pixels, with a copy of half its size."""
    scale = 1
    while min(grey.shape) >= _LEAST_SIDE:
        half = cv2.resize(grey, None, None, 0.5, 0.5, cv2.INTER_AREA)
        yield scale, grey, half
        scale, grey = 2 * scale, half


def _each_once(codes: Sequence[Code]) -> list[Code]:
    """Two different readings of one place both stay, so that neither is believed."""
    kept: list[Code] = []
    for code in sorted(codes, key=lambda each: each.text is None):
        same = (each for each in kept if code.text in (None, each.text))
        if not any(each.overlaps(code) for each in same):
            kept.append(code)
    return kept
