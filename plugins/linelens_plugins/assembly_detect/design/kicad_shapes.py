"""The lines, arcs and polygons of a KiCad board, and the outline that they close."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens_plugins.assembly_detect.design.model import Stroke
from linelens_plugins.assembly_detect.design.sexpressions import Node, child, children, numbers
from linelens_plugins.assembly_detect.placements.geometry import Points

_Spots = NDArray[np.complex128]

_SHAPES = ("line", "rect", "circle", "arc", "poly", "curve")
_NAMES = tuple(f"{owner}_{shape}" for owner in ("gr", "fp") for shape in _SHAPES)
_ARC_POINTS = 25
_OUTLINE_PIXELS = 2000


def strokes(node: Node) -> Iterator[tuple[str, Stroke]]:
    """Each drawing directly in a board or a footprint, with its layer."""
    for shape in children(node, *_NAMES):
        kind = shape[0][3:]
        width = numbers(shape, "width") or numbers(child(shape, "stroke"), "width") or [0.0]
        fill = child(shape, "fill")
        filled = fill[0] in ("solid", "yes") if fill else kind == "poly"
        if len(points := _points(kind, shape)):
            for layer in child(shape, "layer", "layers")[:1]:
                yield layer, Stroke(np.column_stack([points.real, points.imag]), width[0], filled)


def _points(kind: str, shape: Node) -> _Spots:
    def spot(name: str) -> complex:
        x, y = numbers(shape, name)[:2]
        return complex(x, y)

    if kind in ("poly", "curve"):
        corners: list[complex] = []
        for each in children(child(shape, "pts"), "xy", "arc"):
            corners.extend(_points("arc", each) if each[0] == "arc" else [_xy(each)])
        if kind == "poly":
            return np.array(corners + corners[:1])
        t = np.linspace(0, 1, _ARC_POINTS)[:, None]
        return np.asarray((1 - t) ** [3, 2, 1, 0] * t ** [0, 1, 2, 3] * [1, 3, 3, 1] @ corners)
    end = spot("end")
    if kind == "circle":
        return _arc(spot("center"), end, 2 * np.pi)
    start = spot("start")
    if kind == "rect":
        others = complex(end.real, start.imag), complex(start.real, end.imag)
        return np.array([start, others[0], end, others[1], start])
    if kind == "line":
        return np.array([start, end])
    if angle := numbers(shape, "angle"):  # Up to KiCad 5, `start` is the centre.
        return _arc(start, end, np.radians(angle[0]))
    return _arc_through(start, spot("mid"), end)


def _xy(node: Node) -> complex:
    return complex(float(node[1]), float(node[2]))


def _arc(centre: complex, start: complex, sweep: float) -> _Spots:
    return np.asarray(centre + (start - centre) * np.exp(1j * np.linspace(0, sweep, _ARC_POINTS)))


def _arc_through(start: complex, mid: complex, end: complex) -> _Spots:
    ratio = (end - start) / (mid - start) if mid != start else 0j
    if abs(ratio.imag) < 1e-9:
        return np.array([start, mid, end])
    centre = start + (mid - start) * (ratio - abs(ratio) ** 2) / (2j * ratio.imag)
    sweep = float(np.angle((end - centre) / (start - centre))) % (2 * np.pi)
    return _arc(centre, start, sweep if ratio.imag > 0 else sweep - 2 * np.pi)


def outline(edges: Sequence[Stroke]) -> Points | None:
    """The outermost loop. It is traced in a drawing, which forgives ends that nearly meet."""
    if not edges:
        return None
    points = np.vstack([edge.points for edge in edges])
    low, size = points.min(0), np.ptp(points, axis=0)
    if size.min() < 1:
        return None
    scale = _OUTLINE_PIXELS / size.max()
    canvas = np.zeros((size[::-1] * scale + 9).astype(int), np.uint8)
    lines = [np.rint((edge.points - low) * scale + 4).astype(np.int32) for edge in edges]
    cv2.polylines(canvas, lines, False, 1, 2)
    loop = max(cv2.findContours(canvas, cv2.RETR_EXTERNAL, 2)[0], key=cv2.contourArea)
    if cv2.contourArea(loop) < 0.3 * canvas.size:  # It is open, or there are several boards.
        loop = cv2.convexHull(np.vstack(lines))
    traced = (cv2.approxPolyDP(loop, 1, True)[:, 0] - 4) / scale + low
    return np.asarray(traced.clip(low, low + size))
