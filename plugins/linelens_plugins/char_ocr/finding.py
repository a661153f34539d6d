"""Finds the lines of text in a picture, at any angle."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens.sdk import Bundle, Picture
from linelens_plugins.char_ocr.geometry import Line, to_grey, to_planes, zoomed

FINDER = "finder.onnx"
CORE_INSET = 0.15
"""The network marks the middle half of a line, less this many capital heights at each end."""
USUAL_HEIGHT = 16

_STRIDE = 32
_LEAST_SIDE, _USUAL_SIDE, _GREATEST_SIDE = 224, 384, 4200
_BAND, _BAND_OVERLAP = 1280, 96  # Rows at a time, so that a large frame takes little memory.
_SMALL_HEIGHT, _LARGE_HEIGHT = 12, 34
_LEAST_PEAK = 0.7
_WIDEST_GAP = 2.2
_NEARLY_PARALLEL = 0.15
# A short line by itself is a resistor's code, unless the network is fairly sure that it is not.
_LONGEST_CODE, _LONE_CODE_ODDS = 3.5, 2.0
_BOARD_ODDS = 1.2  # With no part in sight, bright print on a flat ground comes out near even.


class Finder:
    def __init__(self, bundle: Bundle) -> None:
        self._session = bundle.session(FINDER)
        self._planes = to_planes if self._session.get_inputs()[0].shape[1] == 3 else to_grey

    def searches(self, picture: Picture) -> Iterator[list[Line]]:
        """The lines at the likeliest scale, then at others, for as long as they are asked for."""
        side = max(picture.shape)
        zoom = min(float(np.clip(0.3 * side, _LEAST_SIDE, _USUAL_SIDE)) / side, 1.5)
        yield self._looking_twice(picture, zoom)
        yield self._lines(picture, zoom / 2)
        while zoom < 0.8 and zoom * side * 2 <= _GREATEST_SIDE:
            zoom *= 2
            yield self._looking_twice(picture, zoom)

    def _looking_twice(self, picture: Picture, zoom: float) -> list[Line]:
        """Large and small text is found again near the usual height, where its box is truer."""
        if not (lines := self._lines(picture, zoom)):
            return lines
        height = min(line.height for line in lines)
        if height * zoom > _LARGE_HEIGHT:
            return self._lines(picture, 1.6 * USUAL_HEIGHT / height) or lines
        if height * zoom >= _SMALL_HEIGHT:
            return lines
        corners = np.concatenate([line.corners(margin=2) for line in lines])
        left, top = np.maximum(corners.min(0), 0).astype(int)
        right, bottom = corners.max(0).astype(int) + 1
        window = picture[top:bottom, left:right]
        affordable = max(picture.shape) * zoom / math.sqrt(max(window[..., 0].size, 1))
        closer = min(USUAL_HEIGHT / height, affordable)
        if closer < 1.2 * zoom or not window.size:
            return lines
        found = (line.placed(1, left, top) for line in self._lines(window, closer))
        return [_on_the_ground_seen_from_afar(line, lines) for line in found]

    def _lines(self, picture: Picture, zoom: float) -> list[Line]:
        small = self._planes(zoomed(picture, zoom))
        rows, columns = small.shape[:2]
        padded = cv2.copyMakeBorder(
            small, 0, -rows % _STRIDE, 0, -columns % _STRIDE, cv2.BORDER_REPLICATE
        )
        cores, traits = self._maps(np.atleast_3d(padded).transpose(2, 0, 1))
        core = 0.5 + 0.5 * np.tanh(cores[0, : (rows + 1) // 2, : (columns + 1) // 2] / 2)
        count, pieces, boxes, _ = cv2.connectedComponentsWithStats((core > 0.4).astype(np.uint8))
        found = []
        for piece in range(1, count):
            left, top, width, height, area = boxes[piece]
            y, x = np.nonzero(pieces[top : top + height, left : left + width] == piece)
            y, x = y + top, x + left
            if area >= 4 and core[y, x].max() >= _LEAST_PEAK:
                points = np.stack([x, y], 1) * 2.0 + 1
                found.append((points, core[y, x], traits[:, y // 2, x // 2]))
        lines = [_fit(*each, alone=len(found) == 1) for each in found]
        return [line.placed(1 / zoom) for line in _joined(_parallel(lines))]

    def _maps(self, planes: NDArray[Any]) -> list[NDArray[np.float32]]:
        bands = []
        for top in range(0, planes.shape[1], _BAND):
            above = min(top, _BAND_OVERLAP)
            band = planes[None, :, top - above : top + _BAND + _BAND_OVERLAP]
            maps = self._session.run(None, {"pictures": band.astype(np.float32, "C")})
            steps = zip(maps, (2, 4), strict=True)
            bands.append([it[0, :, above // step : (above + _BAND) // step] for it, step in steps])
        return [np.concatenate(each, 1) for each in zip(*bands, strict=True)]


def _fit(
    points: NDArray[np.float64],
    weights: NDArray[np.float32],
    traits: NDArray[np.float32],
    alone: bool,
) -> Line:
    weights = weights / weights.sum()
    cos2, sin2, log_height, resistor, board = (traits @ weights).tolist()
    height, centre = USUAL_HEIGHT * math.exp(min(log_height, 3)), weights @ points
    spread = points - centre
    # Doubled angles can be averaged. The longer a line, the better its own shape tells its angle.
    shape = complex(weights @ (spread @ (1, 1j)) ** 2) / height**2
    angle = float(np.angle(complex(cos2, sin2) + 2 * shape)) / 2
    direction = np.array([math.cos(angle), math.sin(angle)])
    along = spread @ direction
    x, y = centre + direction * (along.min() + along.max()) / 2
    width = np.ptp(along) + 2 + 2 * CORE_INSET * height
    if alone and width < _LONGEST_CODE * height:
        resistor += _LONE_CODE_ODDS
    return Line(x, y, width, height, angle, on_resistor=resistor > 0, on_board=board > _BOARD_ODDS)


def _on_the_ground_seen_from_afar(line: Line, from_afar: list[Line]) -> Line:
    """A close window may not show the part's edges, which tell marking from silkscreen."""
    for other in from_afar:
        along, down = other.offset_of(line)
        if abs(down) < other.height / 2 and abs(along) < (other.width + line.width) / 2:
            return replace(line, on_board=other.on_board)
    return line


def _parallel(lines: list[Line]) -> list[Line]:
    """The lines of a marking share one angle, which they tell better together than alone."""
    angles, widths = np.array([(line.angle, line.width) for line in lines]).reshape(-1, 2).T
    squared = []
    for line in lines:
        turns = (angles - line.angle + math.pi / 2) % math.pi - math.pi / 2
        near = abs(turns) < _NEARLY_PARALLEL
        turn = np.quantile(turns[near], 0.5, weights=widths[near], method="inverted_cdf")
        squared.append(replace(line, angle=line.angle + float(turn)))
    return squared


def _joined(pieces: list[Line]) -> list[Line]:
    """A wide space may break a line in two, and half a line must not pass for a whole one."""
    lines: list[Line] = []
    for piece in sorted(pieces, key=lambda piece: -piece.width):
        for line in list(lines):
            long, short = (line, piece) if line.width > piece.width else (piece, line)
            if _continues(long, short):
                lines.remove(line)
                along, _ = long.offset_of(short)
                piece = long.reaching(along - short.width / 2, along + short.width / 2)
        lines.append(piece)
    return lines


def _continues(line: Line, piece: Line) -> bool:
    if math.hypot(line.x - piece.x, line.y - piece.y) > line.width + 3 * line.height:
        return False  # Quickly, as a board has hundreds of lines.
    along, down = line.offset_of(piece)
    gap = abs(along) - (line.width + piece.width) / 2
    return (
        abs(down) < 0.55 * max(line.height, piece.height)
        and gap < (0.5 if line.on_resistor else _WIDEST_GAP) * line.height
        and 0.6 < piece.height / line.height < 1.7
        and (abs(math.sin(line.angle - piece.angle)) < 0.3 or piece.width < piece.height)
    )
