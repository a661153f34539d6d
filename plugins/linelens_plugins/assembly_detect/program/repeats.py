"""Finds whether a taught photo shows a panel, and which part of it is one board.

A patch of the photo is looked for all over it. Where it recurs, the photo is laid over itself, and
what is alike in every copy is the board.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from linelens.sdk import Picture, resize
from linelens_plugins.assembly_detect.boxes import Floats
from linelens_plugins.assembly_detect.program.finding import FoundParts, Plane
from linelens_plugins.assembly_detect.program.model import Mask

_PATCH, _SIDES, _SEEDS = 40, (130, 200, 320, 500, 780), 4
"""The working copies are as large as squares of these sides. Each gives so many patches."""
_RECURS, _AGREES, _PLAINLY_AGREES = 0.45, 0.3, 0.45
_LEAST_COVERED, _WELL_COVERED, _NEARLY_AS_MUCH = 0.35, 0.85, 0.8
"""Shares of the photo's detail that the boards explain."""
_LEAST_AGREEMENT = 0.55
_MOST_BOARDS, _LEAST_PARTS, _MOST_LEFT_OVER = 400, 3, 0.12
_SURE_PART, _LEAST_MM2, _LEAST_INSIDE, _LEAST_ALIKE = 0.75, 1.0, 0.99, 0.75


@dataclass(frozen=True, eq=False)
class Repeats:
    cell: Mask
    """What is nearer to one board than to any other, in the photo's pixels."""
    alike: Mask
    """Where that board is like all the others."""
    poses: list[Floats]
    """From that board to each, itself too."""
    left_over: float
    """The share of the photo's detail that is on none of the boards."""

    def around(self, point: Sequence[float]) -> "Repeats":
        """With the board at this point as the one."""
        middle = np.argwhere(self.cell[::4, ::4]).mean(0)[::-1] * 4
        pose = min(self.poses, key=lambda it: np.hypot(*(_moved(middle, it) - point)))
        back = np.linalg.inv(pose)
        cell, alike = _warped(self.cell, back), _warped(self.alike, back)
        return replace(self, cell=cell, alike=alike, poses=[each @ back for each in self.poses])

    def holds(self, found: FoundParts) -> bool:
        """Otherwise it is one board with several like channels, all of which must be watched."""
        least = _LEAST_MM2 * (found.px_per_mm or 0) ** 2
        sure = [each.body for each in found.parts if each.confidence > _SURE_PART]
        if len(sure) < _LEAST_PARTS * len(self.poses) or self.left_over > _MOST_LEFT_OVER:
            return False
        centres = [each.centre for each in sure if each.length * each.width > least]
        centres = centres or [each.centre for each in sure]
        on_the_one = np.array([_moved(np.array(centres), np.linalg.inv(it)) for it in self.poses])
        x, y = on_the_one.round().astype(int).clip(0, np.subtract(self.cell.shape[::-1], 1)).T
        inside = self.cell[y, x]
        alike = (inside & self.alike[y, x]).any(1)
        return bool(inside.any(1).mean() >= _LEAST_INSIDE and alike.mean() >= _LEAST_ALIKE)


def find_repeats(photo: Picture, mask: Mask, boards: int | None = None) -> Iterator[Repeats]:
    """The ways to take the photo as a panel, that of the most boards first."""
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    window = np.s_[top : top + height, left : left + width]
    grey = np.asarray(cv2.cvtColor(photo[window], cv2.COLOR_RGB2GRAY), np.uint8)
    found: dict[int, tuple[float, Repeats, Floats]] = {}
    for side in _SIDES:
        step = (width * height) ** 0.5 / side
        size = round(width / step), round(height / step)
        if step < 1 or min(size) < _PATCH:
            continue
        sheet = _Sheet(resize(grey, *size), cv2.resize(mask[window].astype(np.uint8), size) > 0)
        x, y = width / size[0], height / size[1]
        to_photo = np.array([(x, 0, left + x / 2 - 0.5), (0, y, top + y / 2 - 0.5), (0, 0, 1)])
        for seed, poses in sheet.recurrences():
            so_far = found[len(poses)][0] if len(poses) in found else _LEAST_COVERED
            if boards in (None, len(poses)) and so_far < _WELL_COVERED:
                covered, repeats = sheet.repeats(seed, poses)
                if repeats and covered > so_far:
                    found[len(poses)] = covered, repeats, to_photo
    enough = _NEARLY_AS_MUCH * max((each[0] for each in found.values()), default=0)
    for _, (covered, repeats, to_photo) in sorted(found.items(), reverse=True):
        if covered >= enough:
            back = np.linalg.inv(to_photo)
            cell, alike = (_warped(it, back, mask.shape) for it in (repeats.cell, repeats.alike))
            poses = [to_photo @ each @ back for each in repeats.poses]
            yield replace(repeats, cell=cell, alike=alike, poses=poses)


class _Sheet:
    """A working copy."""

    def __init__(self, grey: Picture, mask: Mask) -> None:
        roots = np.sqrt(grey, dtype=np.float32)
        self._detail = np.asarray(cv2.GaussianBlur(roots, (0, 0), 1) - cv2.blur(roots, (9, 9)))
        # Or one strong edge, such as a rail's, would outweigh all that lies round it.
        self._fine = np.tanh(self._detail / (2 * np.median(abs(self._detail[mask])) + 0.05))
        self._mask, self._slopes = mask, np.dstack([*np.gradient(self._detail)][::-1])
        ways = self._slopes[mask] @ (1, 1j)
        degrees = np.angle((ways**4 / (abs(ways) ** 3 + 1e-9)).sum(), deg=True) / 4
        self._axes = np.asarray(cv2.getRotationMatrix2D((0, 0), float(degrees), 1), float)[:, :2]
        corners = cv2.cornerMinEigenVal(self._detail, 5).clip(0) ** 0.5  # Rails have only edges.
        faint, plain = np.quantile(corners[mask], (0.3, 0.85))
        self._busy = np.asarray((corners.clip(faint, plain) - faint) * mask, np.float32)

    def recurrences(self) -> Iterator[tuple[Floats, list[Floats]]]:
        """The middles of busy patches, each with the poses that lead to its copies."""
        half = _PATCH // 2
        worth = _around(self._busy, _PATCH)[half : 1 - half, half : 1 - half].copy()
        for _ in range(_SEEDS):
            y, x = map(int, np.unravel_index(worth.argmax(), worth.shape))
            cv2.circle(worth, (x, y), _PATCH // 2 + 5, (0,), -1)
            seed = np.array([x, y]) + (_PATCH - 1) / 2
            if len(poses := self._copies(self._detail[y:, x:][:_PATCH, :_PATCH], seed)) > 1:
                yield seed, poses

    def repeats(self, seed: Floats, poses: Sequence[Floats]) -> tuple[float, Repeats | None]:
        busy = np.argwhere(self._busy > 0)[::23, ::-1]
        for pose in poses[::-1]:  # What has a copy outside the picture is no part of the board.
            there = _moved(busy, pose)
            busy = busy[((there > -4) & (there < np.add(self._mask.shape[::-1], 4))).all(1)]
        if 23 * len(busy) * len(poses) < 0.6 * np.count_nonzero(self._busy):
            return 0, None
        copies = [_warped(self._fine, each) for each in poses]
        total, reach = np.sum(copies, 0), _PATCH // 2
        agreement = np.ones_like(total)
        for copy in copies:
            others = (total - copy) / (len(copies) - 1)
            both, each = (_around(it, reach) for it in (2 * copy * others, copy**2 + others**2))
            agreement = np.minimum(agreement, both / (each + 0.01))
        inside = np.mean([_warped(self._mask, each) for each in poses], 0) > 0.6
        alike = (agreement > _AGREES) & inside
        weights = self._one_of(
            _main_pieces(self._busy * alike, agreement > _PLAINLY_AGREES), seed, poses
        )
        if weights.sum() <= 0.4 * _LEAST_COVERED * self._busy.sum() / len(poses):
            return 0, None
        if np.average(agreement, weights=weights) < _LEAST_AGREEMENT:
            return 0, None
        near = 1 / (1 + _distances(weights, self._axes))
        nearest = np.max([_warped(near, np.linalg.inv(each)) for each in poses], 0)
        cell = inside & np.all([near > _warped(nearest, each) - 0.02 for each in poses], 0)
        covered, held = (
            self._busy[np.any([_warped(it, np.linalg.inv(each)) for each in poses], 0)].sum()
            / self._busy.sum()
            for it in (cell & alike, cell)
        )
        return float(covered), Repeats(cell, alike, [*poses], float(1 - held))

    def _copies(self, patch: Plane, seed: Floats) -> list[Floats]:
        maps = np.array(
            [
                cv2.matchTemplate(self._detail, np.rot90(patch, -turns).copy(), cv2.TM_CCORR_NORMED)
                for turns in range(4)
            ]
        )
        best = maps.max(0)
        peaks = np.argwhere(
            (best == cv2.dilate(best, np.ones((31, 31), np.uint8))) & (best > _RECURS)
        )
        peaks = peaks[np.argsort(-best[tuple(peaks.T)])][:_MOST_BOARDS]
        if len(peaks) < 2:
            return []
        scores = np.append(best[tuple(peaks.T)], _RECURS - 0.1)
        poses = []
        for y, x in peaks[: 2 + np.argmin(np.diff(scores[1:]))]:  # Up to the widest gap.
            way = 1j ** int(maps[:, y, x].argmax())
            move = complex(x, y) + (_PATCH - 1) / 2 * (1 + 1j) - way * complex(*seed)
            rows = (way.real, -way.imag, move.real), (way.imag, way.real, move.imag), (0, 0, 1)
            poses.append(np.array(rows))
        return poses

    def _one_of(self, weights: Plane, seed: Floats, poses: Sequence[Floats]) -> Plane:
        """A panel that is the same upside down is alike in two places, of which one is wanted."""
        for pose in poses:
            shared = np.minimum(weights, _warped(weights, pose)).sum()
            if pose[0, 0] < -0.9 and shared > 0.5 * weights.sum():
                offsets = np.indices(weights.shape)[::-1].transpose(1, 2, 0) - pose[:2, 2] / 2
                # The cut goes along a gap between boards, which few edges cross.
                axes = self._axes
                crossing = [
                    abs(self._slopes @ along)[(abs(offsets @ across) < 1.5) & self._mask].mean()
                    for across, along in (axes, axes[::-1])
                ]
                across = axes[int(np.nanargmin(crossing))]
                side = np.sign((seed - pose[:2, 2] / 2) @ across) or 1
                return np.asarray(weights * (offsets @ across * side > 0), np.float32)
        return weights


def _main_pieces(weights: Plane, where: Mask) -> Plane:
    """Without the specks that are alike by chance."""
    pieces = cv2.connectedComponents(where.astype(np.uint8))[1].astype(np.intp)
    sums = np.bincount(pieces.ravel(), (weights * where).ravel())
    return np.asarray(weights * (sums > sums.max() / 5)[pieces], np.float32)


def _distances(weights: Plane, axes: Floats) -> Plane:
    """From the rectangle that holds the weights, in its shorter sides; negative inside."""
    held = weights > 0
    along = np.indices(weights.shape)[::-1].transpose(1, 2, 0) @ axes.T
    low, high = np.quantile(
        along[held], (0.01, 0.99), 0, weights=weights[held], method="inverted_cdf"
    )
    beyond = np.maximum(low - along, along - high)
    away = np.linalg.norm(beyond.clip(0), axis=2) + beyond.max(2).clip(max=0)
    return np.asarray(away / (min(high - low) + 1), np.float32)


def _around(values: Plane, side: int) -> Plane:
    return np.asarray(cv2.blur(values, (side, side)), np.float32)


def _moved(points: np.ndarray, pose: np.ndarray) -> Floats:
    return np.asarray(points @ pose[:2, :2].T + pose[:2, 2])


def _warped(layer: np.ndarray, to_source: np.ndarray, shape: Sequence[int] = ()) -> np.ndarray:
    rows, columns = shape or layer.shape
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    if layer.dtype != bool:
        return np.asarray(cv2.warpAffine(layer, to_source[:2], (columns, rows), flags=flags))
    return np.asarray(_warped(255 * layer.astype(np.uint8), to_source, shape) > 127)
