"""Finds the board in one photo of unknown scale, and the bodies of its parts."""

import math
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, get_args

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens.sdk import Picture, onnx_session
from linelens_plugins.assembly_detect.design.model import Kind
from linelens_plugins.assembly_detect.placements.geometry import Box

NETWORK = Path(__file__).parent / "networks" / "finder.onnx"
KINDS: tuple[Kind, ...] = get_args(Kind)
"""In the order of the network's outputs."""

Mask = NDArray[np.bool_]
Plane = NDArray[np.float32]

_MIDDLE_PX_PER_MM = 11
_PX_PER_MM = 15
"""The scale at which the network sees parts best."""
_MOST_PIXELS = 4e6
_MOST_ZOOM = 3.5
_STRIDE, _TILE, _OVERLAP = 32, 1024, 96
_LEAST_MM2 = 0.09
_LEAST_CONFIDENCE, _SURE = 0.56, 0.8
_RIM_SIDE, _GLANCES = 768, (256, 448, 768)
_NEARLY_ALL, _UNSURE_GROUND, _MARGIN = 0.92, 0.2, 0.045


@dataclass(frozen=True)
class FoundPart:
    body: Box
    """In the photo's pixels. Its length is its longer side, and its angle is from 0 to 180."""
    kind: Kind
    confidence: float


@dataclass(frozen=True, eq=False)
class FoundParts:
    parts: tuple[FoundPart, ...]
    """In order of their centres' rows."""
    px_per_mm: float | None
    """Judged from how large parts and tracks look, so it is rough. None if no part is found."""
    bodies: Plane
    """For each pixel of the photo, the probability that it shows a part's body."""


@dataclass(frozen=True, eq=False)
class _Seen:
    """The network's maps of a picture, all of one size."""

    bodies: Plane
    cores: Plane
    assembly: Plane
    kinds: NDArray[np.uint8]
    px_per_mm: float
    """Of the picture as it was given."""


def find_assembly(photo: Picture) -> Mask:
    """The board with all that overhangs it, and a margin. Everything, if there is no telling."""
    height, width = photo.shape[:2]
    everything = np.ones((height, width), np.bool_)
    small = _resized(photo, _fitted(width, height, _RIM_SIDE))
    size = small.shape[1], small.shape[0]
    glances = [_resized(_see(small, side / _RIM_SIDE).assembly, size) for side in _GLANCES]
    likely = np.mean(glances, axis=0)
    boards = _largest(likely > 0.5, likely)
    if not boards.any():
        return everything
    reach = math.sqrt(boards.sum())
    left, top, wide, high = cv2.boundingRect(_grown(boards, reach * 0.5).astype(np.uint8))
    window, factor = np.s_[top : top + high, left : left + wide], width / size[0]
    rows, columns = (
        slice(round(each.start * factor), round(each.stop * factor)) for each in window
    )
    seen = _see(photo[rows, columns], _RIM_SIDE / max(wide, high) / factor)
    closer, bodies = np.zeros((2, *likely.shape), np.float32)
    closer[window] = _resized(seen.assembly, (wide, high))
    bodies[window] = _resized(seen.bodies, (wide, high))
    unlike, sure = _unlike_ground(small, boards, reach), np.minimum(likely, closer) > 0.9
    if (unlike & sure).sum() > 0.75 * sure.sum() > 0:
        # Colour tells this board from its ground, which the network may take for bare board.
        doubtful = unlike | sure | (np.minimum(bodies, closer) > 0.6)
        boards &= doubtful
    else:
        doubtful = unlike | (np.maximum(likely, closer) > 0.5)
    mask = _filled(_joined(boards, doubtful, reach * 0.015), reach * 0.12)
    mask = _grown(mask, max(2, reach * _MARGIN))
    if mask.mean() > _NEARLY_ALL or likely[~mask].mean() > _UNSURE_GROUND:
        return everything
    return np.asarray(cv2.resize(mask.astype(np.uint8) * 255, (width, height)) > 0)


def board_likelihood(picture: Picture) -> Plane:
    """For each pixel, the probability that it shows a board."""
    return _resized(_see(picture, 1).assembly, (picture.shape[1], picture.shape[0]))


def find_ground(picture: Picture, mask: Mask) -> Mask:
    """All round `mask`, and what its margin has of the same colours."""
    if mask.all():
        return ~mask
    rim = _grown(~np.pad(mask, 1), 1.5 * _MARGIN * math.sqrt(mask.sum()))[1:-1, 1:-1]
    return np.asarray(~mask | (rim & _is_like(picture, ~mask)))


def _fitted(width: int, height: int, side: int) -> tuple[int, int]:
    zoom = side / max(width, height)
    return max(1, round(width * zoom)), max(1, round(height * zoom))


def _largest(mask: Mask, likely: Plane) -> Mask:
    """The sure regions that are not much smaller than the largest: a frame may hold several."""
    _, regions = cv2.connectedComponents(mask.astype(np.uint8))
    sure = np.bincount(regions.ravel(), likely.ravel() > 0.85)
    return np.asarray(
        (sure > max(0.1 * sure.max(), 0.002 * mask.size))[regions.astype(np.intp)] & mask
    )


def _unlike_ground(picture: Picture, boards: Mask, reach: float) -> Mask:
    """Near the boards, what has a colour that the ground has nowhere else, even in shadow."""
    near = _grown(boards, reach * 0.45)
    if (~near).mean() < 0.05:
        near = _grown(boards, reach * 0.1)
    if near.all():
        return np.zeros_like(boards)
    return near & ~_is_like(picture, ~near)


def _is_like(picture: Picture, ground: Mask) -> Mask:
    colours = cv2.GaussianBlur(picture, (0, 0), 0.8)
    samples = colours[ground][:: max(1, int(ground.sum()) // 20_000)]
    known = np.zeros((32, 32, 32), np.float32)
    for shade in np.linspace(0.4, 1.15, 16):
        np.add.at(known, tuple((np.minimum(samples * shade, 255) // 8).astype(int).T), 1)
    known = np.asarray(known > len(samples) * 0.002, np.float32)
    for axis in (0, 1, 2, 0, 1, 2):
        padded = np.moveaxis(known, axis, 0)
        padded[1:] += padded[:-1].copy()
        padded[:-1] += padded[1:].copy()
    return np.asarray(known[tuple(np.moveaxis(colours // 8, 2, 0))] > 0)


def _joined(boards: Mask, doubtful: Mask, gap: float) -> Mask:
    _, regions = cv2.connectedComponents(_grown(boards | doubtful, gap).astype(np.uint8))
    return np.asarray(np.isin(regions, np.unique(regions[boards])) & (boards | doubtful))


def _grown(mask: Mask, pixels: float) -> Mask:
    return np.asarray(cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 3) <= pixels)


def _filled(mask: Mask, radius: float) -> Mask:
    """With its holes, and the gaps between pins, into which a disc of this radius does not fit."""
    rim = math.ceil(radius) + 1
    closed = ~_grown(~_grown(np.pad(mask, rim), radius), radius)[rim:-rim, rim:-rim]
    sheet = (closed | mask).astype(np.uint8)
    contours, _ = cv2.findContours(sheet, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(sheet, contours, -1, 1, cv2.FILLED)
    return sheet.astype(np.bool_)


def find_parts(photo: Picture, mask: Mask | None = None) -> FoundParts:
    """The parts within `mask`. Empty pads, holes and silkscreen are not parts."""
    mask = np.ones(photo.shape[:2], np.bool_) if mask is None else mask
    bodies = np.zeros(photo.shape[:2], np.float32)
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    if not width:
        return FoundParts((), None, bodies)
    window = np.s_[top : top + height, left : left + width]
    picture, most = photo[window], min(_MOST_ZOOM, math.sqrt(_MOST_PIXELS / (width * height)))
    px_per_mm = _scale(picture, most)
    seen = replace(_see(picture, min(most, _PX_PER_MM / px_per_mm)), px_per_mm=px_per_mm)
    bodies[window] = _resized(seen.bodies, (width, height)) * mask[window]
    parts = [
        part
        for part in _whole(_parts(seen, (left, top), (width, height)))
        if mask[_pixel(part.body.centre, mask.shape)]
    ]
    parts.sort(key=lambda part: part.body.centre[::-1])
    return FoundParts(tuple(parts), seen.px_per_mm if parts else None, bodies)


def _scale(picture: Picture, most_zoom: float) -> float:
    """The network's guesses lean towards the middle of its range, so zoom until they are there."""
    zoom = min(most_zoom, 420 / math.sqrt(picture.shape[0] * picture.shape[1]))
    for _ in range(4):
        px_per_mm = _see(picture, zoom).px_per_mm
        last, zoom = zoom, min(most_zoom, _MIDDLE_PX_PER_MM / px_per_mm)
        if abs(math.log(zoom / last)) < 0.07:
            break
    return px_per_mm


def _pixel(point: tuple[float, float], shape: tuple[int, ...]) -> tuple[int, int]:
    row, column = np.clip(np.round(point[::-1]), 0, np.subtract(shape, 1))
    return int(row), int(column)


def _whole(parts: list[FoundPart]) -> list[FoundPart]:
    """Without the doubtful ones, and those that are pieces of a larger one."""
    parts = [part for part in parts if part.confidence > _LEAST_CONFIDENCE]
    parts.sort(key=lambda part: -part.body.length * part.body.width)
    centres = np.array([part.body.centre for part in parts]).reshape(-1, 2)
    pieces = np.zeros(len(parts), np.bool_)
    for index, part in enumerate(parts):
        box = part.body
        if not pieces[index] and part.confidence > _SURE:
            offsets = (centres[index + 1 :] - box.centre) @ _axes(box.angle_deg).T
            pieces[index + 1 :] |= (np.abs(offsets) < (box.length / 2, box.width / 2)).all(axis=1)
    return [part for part, piece in zip(parts, pieces, strict=True) if not piece]


def _axes(angle: float) -> NDArray[np.float64]:
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return np.array([[cos, sin], [-sin, cos]])


def _parts(seen: _Seen, corner: tuple[int, int], size: tuple[int, int]) -> list[FoundPart]:
    """Each core is a part, and takes the pixels of body that are nearest to it."""
    gaps = (seen.cores < 0.45).astype(np.uint8)
    if gaps.all():
        return []
    count, cores = cv2.connectedComponents(1 - gaps, connectivity=4)
    away, nearest = cv2.distanceTransformWithLabels(
        gaps, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    owners = np.append(0, cores[gaps == 0])[nearest.astype(np.intp)] * (
        (seen.bodies > 0.45) & (away < 3.5) | (gaps == 0)
    )
    rows, columns = np.nonzero(owners)
    order = np.argsort(owners[rows, columns], kind="stable")
    ends = np.searchsorted(owners[rows, columns][order], np.arange(2, count))
    step = np.divide(size, gaps.shape[::-1])
    parts = []
    for members in np.split(order, ends):
        at = rows[members], columns[members]
        if len(members) * step.prod() < _LEAST_MM2 * seen.px_per_mm**2:
            continue
        points = (np.column_stack(at[::-1]) + 0.5) * step - 0.5 + corner
        kind = KINDS[np.bincount(seen.kinds[at]).argmax()]
        body = _box(points, float(step.mean()))
        parts.append(
            FoundPart(body, kind, float(np.quantile(seen.cores[at] * seen.assembly[at], 0.75)))
        )
    return parts


def _box(points: NDArray[np.float64], step: float) -> Box:
    """The turned box round these cells, shrunk so that stray ones do not widen it."""
    angle = cv2.minAreaRect(points.astype(np.float32))[2]
    axes = _axes(angle)
    low, high = np.quantile(points @ axes.T, (0.02, 0.98), axis=0)
    (x, y), (along, across) = (low + high) / 2 @ axes, (high - low) / 0.96 + step * 0.7
    angle += 90 * (across > along)
    return Box(
        (float(x), float(y)),
        float(max(along, across)),
        float(min(along, across)),
        float(angle % 180),
    )


def _see(picture: Picture, zoom: float) -> _Seen:
    height, width = (max(4, 4 * round(side * zoom / 4)) for side in picture.shape[:2])
    scaled = _resized(picture, (width, height))
    padded = cv2.copyMakeBorder(
        scaled, 0, -height % _STRIDE, 0, -width % _STRIDE, cv2.BORDER_REPLICATE
    )
    maps = np.empty((5, padded.shape[0] // 2, padded.shape[1] // 2), np.float32)
    for top in range(0, height, _TILE):
        for left in range(0, width, _TILE):
            y, x = max(0, top - _OVERLAP), max(0, left - _OVERLAP)
            tile = padded[y : top + _TILE + _OVERLAP, x : left + _TILE + _OVERLAP]
            inner = _run(tile)[:, (top - y) // 2 :, (left - x) // 2 :][
                :, : _TILE // 2, : _TILE // 2
            ]
            maps[:, top // 2 : (top + _TILE) // 2, left // 2 : (left + _TILE) // 2] = inner
    bodies, cores, assembly, kinds, scales = maps[:, : height // 2, : width // 2]
    scale = math.exp(np.average(scales, weights=assembly + 1e-6)) / zoom
    return _Seen(bodies, cores, assembly, kinds.astype(np.uint8), scale)


def _run(tile: NDArray[Any]) -> Plane:
    pictures = tile.transpose(2, 0, 1)[None].astype(np.float32)
    (masks,), (kinds,), (scales,) = _session().run(None, {"pictures": pictures})
    coarse = np.stack([kinds.argmax(0), scales]).repeat(2, 1).repeat(2, 2)
    return np.concatenate([0.5 + 0.5 * np.tanh(masks / 2), coarse], dtype=np.float32)


def _resized(layer: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    how = cv2.INTER_AREA if size[0] < layer.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(layer, size, interpolation=how)


@cache
def _session() -> Any:
    return onnx_session(NETWORK.read_bytes())
