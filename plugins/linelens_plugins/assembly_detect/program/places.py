"""The cells of a board's surface: their limits, the parts that they belong to, and their calls."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from scipy.special import softmax

from linelens_plugins.assembly_detect.boxes import Indexes
from linelens_plugins.assembly_detect.placements.geometry import Box
from linelens_plugins.assembly_detect.program.calls import Call
from linelens_plugins.assembly_detect.program.comparing import SURFACE_CLASSES, Scores
from linelens_plugins.assembly_detect.program.crops import pose_from
from linelens_plugins.assembly_detect.program.model import Mask, Program
from linelens_plugins.assembly_detect.program.rules import Rule
from linelens_plugins.assembly_detect.program.surface import SurfaceJudge, score_of
from linelens_plugins.assembly_detect.settings import AssemblySettings

Cells = tuple[Indexes, Indexes]

_ON_A_BODY = 1.0
_NEAR_MM, _BRIDGED_MM = 0.7, 0.5
_LEAST_BRIDGE, _SOLDER_AMONG_LEADS, _SOLDER_BETWEEN_PARTS = 0.6, 0.08, 0.2
_BRIDGE = SURFACE_CLASSES.index("bridge")


class Places:
    def __init__(
        self,
        program: Program,
        surface: SurfaceJudge,
        rules: Sequence[Rule],
        settings: AssemblySettings,
    ) -> None:
        self._plan, self._parts, self._surface = program.plan, program.plan.parts, surface
        self._owners = self._owners_of_cells()
        tolerances = [*(rule.tolerance for rule in rules), settings.tolerance]
        self.tolerances = np.array(tolerances, np.float32)[self._owners]
        self.limits = program.limits + self._allowances()
        masked = [it.extent for it, rule in zip(self._parts, rules, strict=True) if rule.masked]
        masked += map(self._plan.from_photo, settings.mask_boxes)
        self.limits[surface.cells_of(masked, 1) | ~surface.watched] = np.inf

    def calls(self, excess: Scores, scores: Scores, kinds: Scores, explained: Mask) -> list[Call]:
        """The worst first. Each bridge is a call, and so are other cells that nearly touch."""
        if not (over := scores > 1).any():
            return []
        calls, taken = [], np.zeros(over.shape, np.uint8)
        for cells in _groups(bridging := over & (kinds.argmax(0) == _BRIDGE), bridging):
            box, score = self._box(cells, excess), float(scores[cells].max())
            # The rim of a larger blob may look like a bridge too.
            own, beside = (score_of(each) for each in (excess[cells], excess[_around(cells)]))
            if own > max(_LEAST_BRIDGE, 0.4 * beside) and (joined := self._bridged(box)):
                calls += [Call("bridge", score, box, at) for at in joined]
                taken[cells] = 1
        over &= _widened(taken, 3) == 0
        for cells in _groups(over, _widened(over | explained, 5)):
            weights = excess[cells] ** 2
            if calls and score_of(excess[cells]) < _LEAST_BRIDGE:
                continue  # It is over only for lying near another call.
            label = SURFACE_CLASSES[int((kinds[:, cells[0], cells[1]] @ weights).argmax())]
            owner = int(np.bincount(self._owners[cells] + 1, weights).argmax()) - 1
            on_a_part = owner >= 0 and self._parts[owner].fitted
            box, score = self._box(cells, excess), float(scores[cells].max())
            solder = np.average(softmax(kinds[:, cells[0], cells[1]], 0)[_BRIDGE], weights=weights)
            if solder > _SOLDER_BETWEEN_PARTS and len(joined := self._bridged(box)) == 2:
                calls += [Call("bridge", score, box, at) for at in joined]
                continue
            if on_a_part and solder > _SOLDER_AMONG_LEADS and self._among_leads(owner, box):
                label = "bridge"
            elif label in ("missing", "extra") and on_a_part:
                label = "differs"  # The part itself is there.
            calls.append(Call(label, score, box, owner if owner >= 0 else None))
        return sorted(calls, key=lambda each: -each.score)

    def _box(self, cells: Cells, excess: Scores) -> Box:
        points = np.column_stack(cells[::-1])[excess[cells] > 0.3 * excess[cells].max()]
        ends = np.array([points.min(0) - 0.5, points.max(0) + 1.5])
        low, high = self._surface.to_reference(ends)
        return Box(tuple((low + high) / 2), *(high - low))

    def _among_leads(self, index: int, box: Box) -> bool:
        body = self._parts[index].body
        beside = abs(pose_from(body, box)[:2]) > (body.length / 2, body.width / 2)
        return self._parts[index].kind == "ic" and bool(beside.any())

    def _bridged(self, bridge: Box) -> list[int]:
        """The part whose leads it joins, or the two parts that it lies between."""
        gaps = []
        for at, part in enumerate(self._parts):
            sides = np.array([part.extent.length, part.extent.width])
            if math.dist(part.extent.centre, bridge.centre) < sides.sum():
                gaps.append((max(abs(pose_from(part.extent, bridge)[:2]) - sides / 2), at))
        reach = _BRIDGED_MM * self._plan.px_per_mm + max(bridge.length, bridge.width) / 4
        near = sorted(each for each in gaps if each[0] < reach)[:2]
        among_leads = bool(near) and near[0][0] < 0 and self._parts[near[0][1]].kind == "ic"
        return [at for _, at in near[: 1 if among_leads else 2]]

    def _owners_of_cells(self) -> Indexes:
        """The part that each cell belongs to, or -1. A small part wins over a large one."""
        extents = [part.extent for part in self._parts]
        order = np.argsort([-each.length * each.width for each in extents]).tolist()
        owners = np.zeros(self._surface.shape, np.int32)
        for margin in (_NEAR_MM * self._plan.px_per_mm / self._surface.cell, 0):
            for at in order:
                self._surface.paint(owners, extents[at], at + 1, margin)
        return owners.astype(np.int64) - 1

    def _allowances(self) -> Scores:
        """A body is its own part's business: it may be from another maker, and lie a little off."""
        proven = [part for part in self._parts if part.fitted and part.caught.get("missing")]
        solid = [part.body for part in proven if part.kind != "connector"]
        return np.asarray(_ON_A_BODY * self._surface.cells_of(solid), np.float32)


def _widened(cells: np.ndarray, side: int) -> np.ndarray:
    return np.asarray(cv2.dilate(cells.astype(np.uint8), np.ones((side, side), np.uint8)))


def _around(cells: Cells) -> tuple[slice, slice]:
    rows, columns = (slice(max(each.min() - 2, 0), each.max() + 3) for each in cells)
    return rows, columns


def _groups(cells: Mask, joined: np.ndarray) -> Iterator[Cells]:
    """`cells`, by the connected pieces of `joined`."""
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(joined.astype(np.uint8))
    for number in np.unique(numbers[cells]):
        left, top, width, height, _ = stats[number]
        around = np.s_[top : top + height, left : left + width]
        rows, columns = np.nonzero(cells[around] & (numbers[around] == number))
        yield rows + top, columns + left
