"""Finds the middle of a real body by its symmetry: most look the same after a half turn."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree

from linelens_plugins.assembly_detect.design.closeups import Closeups
from linelens_plugins.assembly_detect.design.laying import View
from linelens_plugins.assembly_detect.design.model import Part
from linelens_plugins.assembly_detect.design.sketch import is_sure
from linelens_plugins.assembly_detect.placements.geometry import Points

_BODY_PX = 22
_LEAST_EVIDENCE, _WORTH_OF_THE_SKETCH, _COST_OF_THE_REACH = 0.6, 1.2, 0.25
_MOST_STEP_MM = 1.6
_LEAST_TO_TRIM, _MOST_TO_TRIM = 5, 150


def trimmed(parts: Sequence[Part], closeups: Closeups) -> View:
    """The view that the bodies' middles agree on. Guessed shapes leave it a little off."""
    sure = [part for part in parts if is_sure(part)]
    steps = _steps(sure, closeups) if len(sure) <= _MOST_TO_TRIM else {}  # Many need no help.
    if len(steps) < _LEAST_TO_TRIM:
        return closeups.view
    spots, wanted = np.array([part.body.centre for part in steps]), np.array(list(steps.values()))
    middle, size = spots.mean(0), max(np.ptp(spots, axis=0).max(), 1)
    terms = np.column_stack([(spots - middle) / size, np.ones(len(spots))])
    trust = np.ones((len(spots), 1))
    for _ in range(8):
        change = np.linalg.solve(
            terms.T @ (trust * terms) + 0.01 * np.eye(3), terms.T @ (trust * wanted)
        )
        trust = 1 / (1 + ((terms @ change - wanted) ** 2).sum(1, keepdims=True) / 0.2**2)
    linear = change[:2].T / size
    affine = np.vstack([np.column_stack([linear, change[2] - linear @ middle]), np.zeros(3)])
    return replace(closeups.view, homography=closeups.view.homography @ (np.eye(3) + affine))


def centred(parts: Sequence[Part], closeups: Closeups) -> list[Part]:
    """Lists are rounded, chips float on their solder, and a tall body leans away from the lens."""
    steps = _steps(parts, closeups)
    return [_moved(part, steps[part]) if part in steps else part for part in parts]


def _moved(part: Part, step: Points) -> Part:
    return replace(part.moved(lambda points: points + step), origin=part.origin)


def _steps(parts: Sequence[Part], closeups: Closeups) -> dict[Part, Points]:
    if not parts:
        return {}
    centres = np.array([part.body.centre for part in parts])
    # Half-way to a twin is a middle of symmetry too.
    room = 0.35 * KDTree(centres).query(centres, [2])[0][:, 0]
    steps = {
        part: _step(
            part, min(gap + 0.01, 0.45 + 0.17 * min(part.body.sides), _MOST_STEP_MM), closeups
        )
        for part, gap in zip(parts, room.tolist(), strict=True)
        if part.sized_by != "guess" and part.kind != "connector" and _has_a_middle(part)
    }
    return {part: step for part, step in steps.items() if step is not None}


def _has_a_middle(part: Part) -> bool:
    """Whether its leads lie evenly about its body."""
    off = np.subtract(part.extent.centre, part.body.centre)
    return bool(np.hypot(*off) < 0.1 + 0.05 * max(part.body.sides))


def _step(part: Part, reach: float, closeups: Closeups) -> Points | None:
    body = part.body
    scale = _BODY_PX / max(*body.sides, 1.2)
    margin = max(round(reach * scale), 1)
    half = [round((0.56 * side + 0.2) * scale) for side in body.sides]
    size = 2 * (half[0] + margin) + 1, 2 * (half[1] + margin) + 1
    colours = closeups.cut(body, size, scale) * np.array([0.4, 1, 1], np.float32)
    windows = sliding_window_view(colours, (2 * half[1] + 1, 2 * half[0] + 1), (0, 1))
    windows = windows - windows.mean((3, 4), keepdims=True)
    power = np.einsum("yxcij,yxcij->yx", windows, windows) + 9 * windows[0, 0, 0].size
    symmetry = np.einsum("yxcij,yxcij->yx", windows, windows[..., ::-1, ::-1]) / power
    ticks = np.arange(-margin, margin + 1) / scale
    steps = body.at(np.dstack(np.meshgrid(ticks, ticks))) - body.centre
    # Alone, symmetry takes a bright joint for the middle, and the sketch takes print for pads.
    evidence = symmetry + _WORTH_OF_THE_SKETCH * closeups.likeness(part, steps)
    gains = evidence - _COST_OF_THE_REACH * (steps**2).sum(2) / reach**2
    y, x = np.unravel_index(gains.argmax(), gains.shape)
    if evidence[y, x] < _LEAST_EVIDENCE or not 0 < min(x, y) <= max(x, y) < 2 * margin:
        return None
    finer = np.array([_vertex(gains[y, x - 1 : x + 2]), _vertex(gains[y - 1 : y + 2, x])])
    return np.asarray(steps[y, x] + body.at(finer / scale) - body.centre)


def _vertex(three: Points) -> float:
    """Of the parabola through three values, from the middle one."""
    return float((three[0] - three[2]) / min(2 * (three[0] - 2 * three[1] + three[2]), -1e-9))
