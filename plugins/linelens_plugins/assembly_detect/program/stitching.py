"""Joins the views of a good board into the one picture that is taught."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np
from scipy.optimize import least_squares

from linelens.sdk import LinelensError, Picture
from linelens_plugins.assembly_detect.boxes import Floats
from linelens_plugins.assembly_detect.program.model import OUT_OF_VIEW, Mask, Program, View
from linelens_plugins.assembly_detect.program.views import depths

_WORKING_PIXELS, _FEATURES, _MOST_PIXELS = 2e6, 6000, 200e6
_CLEARLY_NEAREST, _LEAST_MATCHES, _MOST_MATCHES = 0.75, 14, 150
_STEP = 8

Matches = dict[tuple[str, str], tuple[Floats, Floats]]


@dataclass(frozen=True, eq=False)
class Mosaic:
    picture: Picture
    covered: Mask
    corners: dict[str, Floats]
    """Of each view."""
    sizes: dict[str, tuple[int, int]]

    def describe(self, program: Program) -> None:
        """Tells a program that was drafted from `picture` about its views."""
        plan, size = program.plan, program.mask.shape[::-1]
        to_photo = np.array(plan.to_photo)
        for name, corners in self.corners.items():
            width, height = (round(side / plan.photo_scale) for side in self.sizes[name])
            there = _projected(corners, np.linalg.inv(to_photo)).tolist()
            plan.views.append(View(name=name, size=(width, height), corners=there))
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        covered = cv2.warpAffine(self.covered.astype(np.uint8), to_photo[:2], size, flags=flags) > 0
        program.mask &= covered
        for part in plan.parts:
            x, y = part.body.corners().clip(0, np.subtract(size, 1)).astype(int).T
            if not covered[y, x].all():
                part.unchecked, part.fitted, part.twins = OUT_OF_VIEW, False, ""


def stitch(pictures: Mapping[str, Picture]) -> Mosaic:
    sizes = {name: (it.shape[1], it.shape[0]) for name, it in pictures.items()}
    matches = _matches(pictures)
    poses = _adjusted(_chained([*pictures], matches), matches, sizes)
    outlines = {name: np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * sizes[name] for name in poses}
    corners = {name: _projected(outlines[name], pose) for name, pose in poses.items()}
    low = np.floor(np.min([*corners.values()], (0, 1)))
    width, height = np.ceil(np.max([*corners.values()], (0, 1)) - low).astype(int).tolist()
    if width * height > _MOST_PIXELS:
        raise LinelensError(f"the views make a picture of over {_MOST_PIXELS / 1e6:.0f} megapixels")
    corners = {name: each - low for name, each in corners.items()}
    depth = depths(
        [each / _STEP for each in corners.values()], (-(-height // _STEP), -(-width // _STEP))
    )
    owners = cv2.resize(
        depth.argmax(0).astype(np.uint8), None, None, _STEP, _STEP, cv2.INTER_NEAREST
    )
    picture = np.zeros((height, width, 3), np.uint8)
    covered = np.zeros((height, width), np.uint8)
    for at, (name, gain) in enumerate(_gains(pictures, matches).items()):
        pose = np.array([(1, 0, -low[0]), (0, 1, -low[1]), (0, 0, 1)]) @ poses[name]
        view = cv2.convertScaleAbs(pictures[name], alpha=gain)
        laid = cv2.warpPerspective(
            view, pose, (width, height), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE
        )
        cv2.copyTo(laid, (owners[:height, :width] == at).view(np.uint8), picture)
        cv2.fillConvexPoly(covered, corners[name].astype(np.int32), (1,))
    return Mosaic(picture, covered > 0, corners, sizes)


def _matches(pictures: Mapping[str, Picture]) -> Matches:
    features = {}
    for name, picture in pictures.items():
        shrink = min(1, (3 * _WORKING_PIXELS / picture.size) ** 0.5)
        grey = cv2.resize(
            cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), None, None, shrink, shrink, cv2.INTER_AREA
        )
        finder = cv2.SIFT.create(_FEATURES, 3, 0.03, 10, 1.6, True)
        keypoints, descriptors = finder.detectAndCompute(grey, None)
        if len(keypoints) >= _LEAST_MATCHES:
            points = (np.array([each.pt for each in keypoints]) + 0.5) / shrink - 0.5
            features[name] = points, descriptors, shrink
    found: Matches = {}
    for (one, (ours, mine, shrink)), (other, (theirs, yours, _)) in combinations(
        features.items(), 2
    ):
        nearest = cv2.BFMatcher().knnMatch(mine, yours, 2)
        clear = (
            best for best, rival in nearest if best.distance < _CLEARLY_NEAREST * rival.distance
        )
        here, there = np.array([(it.queryIdx, it.trainIdx) for it in clear], int).reshape(-1, 2).T
        if len(here) >= _LEAST_MATCHES:
            pose, inliers = cv2.estimateAffine2D(
                ours[here], theirs[there], ransacReprojThreshold=3 / shrink
            )
            if pose is not None and _is_plausible(pose) and inliers.sum() >= _LEAST_MATCHES:
                kept = np.flatnonzero(inliers)
                found[one, other] = ours[here[kept]], theirs[there[kept]]
    return found


def _is_plausible(pose: Floats) -> bool:
    stretches = np.linalg.svd(pose[:, :2], compute_uv=False)
    return bool(np.linalg.det(pose[:, :2]) > 0 and stretches[1] > 0.7 and stretches[0] < 1.4)


def _chained(names: list[str], matches: Matches) -> dict[str, Floats]:
    """By the best matches first. It drops those that contradict these, as twin parts can."""
    poses = {names[0]: np.eye(3)}
    ranked = sorted(matches, key=lambda pair: -len(matches[pair][0]))
    while pair := next((it for it in ranked if (it[0] in poses) != (it[1] in poses)), None):
        way = 1 if pair[0] in poses else -1
        (known, new), (ours, theirs) = pair[::way], matches[pair][::way]
        step, _ = cv2.estimateAffinePartial2D(theirs, ours, method=cv2.LMEDS)
        poses[new] = poses[known] @ np.vstack([step, (0, 0, 1)])
    if apart := [name for name in names if name not in poses]:
        raise LinelensError(
            f"the view {apart[0]} shares too little of the board with the others. "
            "Let neighbouring views overlap by a fifth"
        )
    for (one, other), (ours, theirs) in [*matches.items()]:
        gaps = _projected(ours, poses[one]) - _projected(theirs, poses[other])
        if np.median(np.hypot(*gaps.T)) > 0.05 * max(ours.max(), theirs.max()):
            del matches[one, other]
    return {name: poses[name] for name in names}


def _adjusted(
    poses: dict[str, Floats], matches: Matches, sizes: Mapping[str, tuple[int, int]]
) -> dict[str, Floats]:
    """Each view gets as little perspective as makes all the overlaps fit."""
    units = {name: np.diag((max(size), max(size), 1.0)) for name, size in sizes.items()}

    def bent(changes: Floats) -> dict[str, Floats]:
        steps = np.eye(3) + np.pad(changes.reshape(-1, 8), ((0, 0), (0, 1))).reshape(-1, 3, 3)
        pairs = zip(poses.items(), steps, strict=True)
        return {
            it: pose @ units[it] @ step @ np.linalg.inv(units[it]) for (it, pose), step in pairs
        }

    def misses(changes: Floats) -> Floats:
        tried = bent(changes)
        gaps = [
            _projected(ours[some], tried[one]) - _projected(theirs[some], tried[other])
            for (one, other), (ours, theirs) in matches.items()
            for some in [slice(None, None, 1 + len(ours) // _MOST_MATCHES)]
        ]
        return np.concatenate([np.concatenate(gaps).ravel(), 60 * changes])

    return bent(least_squares(misses, np.zeros(8 * len(poses)), loss="soft_l1", max_nfev=30).x)


def _gains(pictures: Mapping[str, Picture], matches: Matches) -> dict[str, float]:
    """That make the views equally bright where they overlap."""
    names = [*pictures]
    rows, ratios = [np.ones(len(names))], [0.0]
    for pair, points in matches.items():
        ours, theirs = (
            pictures[name][at[:, 1].astype(int), at[:, 0].astype(int)].mean() + 1
            for name, at in zip(pair, points, strict=True)
        )
        rows.append(np.array([(name == pair[0]) - (name == pair[1]) for name in names]))
        ratios.append(np.log(theirs / ours))
    return dict(zip(names, np.exp(np.linalg.lstsq(rows, ratios)[0]).tolist(), strict=True))


def _projected(points: Floats, pose: Floats) -> Floats:
    return np.asarray(cv2.perspectiveTransform(points[None].astype(np.float64), pose)[0])
