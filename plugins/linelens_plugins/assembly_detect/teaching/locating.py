"""Works out, from photos alone, which part of them is the board."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike

from linelens.sdk import LinelensError, Picture
from linelens_plugins.assembly_detect.boxes import Floats, Indexes
from linelens_plugins.assembly_detect.detection.spec import scaled
from linelens_plugins.assembly_detect.teaching.registration import (
    SEARCH_SIDE,
    Corners,
    Mask,
    Points,
    Template,
    common_motion,
    from_search,
    warp,
)

_COARSEST_STRIDE = 16
_ENOUGH_PIXELS, _MOST_ENLARGED = 280_000, 3
_REFERENCES_TO_TRY, _PHOTOS_TO_COMPARE = 3, 12
_STILL_PIXELS, _SAME_POSE_PIXELS = 2.0, 8.0
_LEAST_MOVING_SHARE = 0.08
_LEAST_LANDMARKS, _MOST_LANDMARKS = 100, 400
_OTHER_PHOTOS, _LANDMARKS_FROM_EACH = 4, 100
_AGREEMENT_SHARE, _EDGE_SHARE = 0.7, 0.15


class _Trail(NamedTuple):
    first: int
    matched: int
    moves: bool
    motions: dict[int, Floats]
    """How the board moved from the first photo to others."""
    votes: Indexes
    """How often each corner of the first photo went along."""


def make_template(photos: Sequence[Picture], most_pixels: float) -> Template:
    photos = photos[:: -(-len(photos) // _PHOTOS_TO_COMPARE)]
    corners = [Corners.of(each) for each in photos]
    tried = []
    for first in range(
        min(len(photos), _REFERENCES_TO_TRY)
    ):  # The first photo may be the odd one out.
        tried.append(_follow(first, corners))
        if tried[-1].moves and tried[-1].matched == len(photos):
            break
    usable = [each for each in tried if 2 * each.matched > len(photos) and each.votes.any()]
    if not usable:
        raise LinelensError(
            "found no board that most of the photos have in common. "
            "Teach one product at a time, in focus and wholly in view"
        )
    first, _, _, motions, votes = max(usable, key=lambda each: (each.moves, each.matched))
    poses = [(photos[index], from_search(photos[index]) @ each) for index, each in motions.items()]
    steady = np.argsort(-votes, kind="stable")[:_MOST_LANDMARKS]
    steady = steady[votes[steady] >= min(2, votes[steady[:_LEAST_LANDMARKS]].min() or 1)]
    aligned = _aligned(poses, np.eye(3), scaled(photos[first], SEARCH_SIDE).shape[1::-1])
    places, codes = corners[first]
    region, on_board = _board_region(aligned, places[steady])
    found = [Corners(places[steady[on_board]], codes[steady[on_board]])]
    found += [
        _on_board(corners[at], motions[at], region) for at in [*motions][1 : 1 + _OTHER_PHOTOS]
    ]
    landmarks = Corners(*map(np.vstack, zip(*found, strict=True)))
    to_search, size = _upright(region, max(photos[first].shape) / SEARCH_SIDE, most_pixels)
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    mask = cv2.warpAffine(region.astype(np.uint8), to_search[:2], size, flags=flags) > 0
    rough = Template(_median(_aligned(poses, to_search, size)), mask, landmarks, to_search)
    sightings = filter(None, (rough.find(photos[index]) for index in motions))
    boards = [each.board for each in sightings] or [rough.look]
    return replace(rough, look=_median(boards))


def _follow(first: int, corners: Sequence[Corners]) -> _Trail:
    """If anything moves from photo to photo, that is the board, and what stays is the ground."""
    moving, whole = {}, {}
    for other in (each for each in range(len(corners)) if each != first):
        ours, theirs = corners[first].pair_with(corners[other]).T
        source, target = corners[first].places[ours], corners[other].places[theirs]
        moved = np.linalg.norm(target - source, axis=1) > _STILL_PIXELS
        if agreed := common_motion(source, target):
            whole[other] = agreed[0], ours[agreed[1]]
        if agreed := common_motion(source[moved], target[moved]):
            movers = source[moved][agreed[1]]
            predicted = cv2.transform(movers[None], agreed[0][:2])[0]
            way = np.linalg.norm(predicted - movers, axis=1).mean()
            # Like parts, taken for each other, seem to move; but most corners among them stay.
            least = max(_LEAST_MOVING_SHARE * moved.sum(), _count_among(source[~moved], movers))
            if way > _STILL_PIXELS and len(movers) >= least:
                moving[other] = agreed[0], ours[moved][agreed[1]]
    clearly = any(_gap(motion, np.eye(3)) > _SAME_POSE_PIXELS for motion, _ in moving.values())
    voters = moving if clearly and 3 * len(moving) >= len(whole) else whole
    motions, votes = {first: np.eye(3)}, np.zeros(len(corners[first].places), np.int64)
    for other, (motion, agreeing) in voters.items():
        # Shots of a board that was not moved in between have the ground in common too.
        gap = min(_gap(motion, each) for each in motions.values())
        if voters is whole or gap > _SAME_POSE_PIXELS:
            motions[other] = motion
            votes[agreeing] += 1
    return _Trail(
        first, 1 + len(whole | moving), len(motions) > 1 and voters is moving, motions, votes
    )


def _gap(one: Floats, other: Floats) -> float:
    """About how far apart two motions leave a point, in pixels."""
    return float((abs(one - other)[:2] @ (SEARCH_SIDE / 2, SEARCH_SIDE / 2, 1)).max())


def _count_among(places: Points, others: Points) -> int:
    outline = cv2.convexHull(others)
    return sum(cv2.pointPolygonTest(outline, each, False) > 0 for each in places.tolist())


def _on_board(corners: Corners, motion: Floats, region: Mask) -> Corners:
    """Some of another photo's corners, in the first one's pixels: they know another light."""
    places = cv2.transform(corners.places[None], np.linalg.inv(motion)[:2])[0].astype(np.float32)
    x, y = (places.astype(int) + 1).clip(0, np.add(region.shape[::-1], 1)).T
    inside = np.flatnonzero(np.pad(region, 1)[y, x])
    chosen = inside[:: len(inside) // _LANDMARKS_FROM_EACH + 1]
    return Corners(places[chosen], corners.codes[chosen])


def _aligned(
    poses: Sequence[tuple[Picture, Floats]], to_search: Floats, size: Sequence[int]
) -> list[Picture]:
    return [warp(photo, pose @ to_search, (size[0], size[1])) for photo, pose in poses]


def _median(pictures: Sequence[Picture]) -> Picture:
    return np.asarray(np.median(pictures, axis=0), np.uint8)


def _board_region(aligned: Sequence[Picture], landmarks: Points) -> tuple[Mask, Mask]:
    """What lies within the edges that the aligned photos share, and which landmarks lie on them."""
    total, lengths = np.zeros((*aligned[0].shape, 2), np.float32), np.zeros(aligned[0].shape[:2])
    for each in aligned:
        soft = cv2.GaussianBlur(each, (0, 0), 1.5)
        slopes = np.stack([cv2.Sobel(soft, cv2.CV_32F, *way) for way in ((1, 0), (0, 1))], -1)
        total += slopes
        lengths += _length(slopes)
    shared = _length(total)
    agreement = cv2.blur(shared, (15, 15)) / (cv2.blur(lengths, (15, 15)) + 1)
    x, y = landmarks.astype(int).T
    usual, by_chance = np.median(agreement[y, x]), len(aligned) ** -0.5
    agreed = agreement >= min(usual, max(_AGREEMENT_SHARE * usual, (usual + by_chance) / 2))
    core = np.zeros(shared.shape, np.uint8)
    cv2.fillConvexPoly(core, cv2.convexHull(landmarks[agreed[y, x]].astype(np.int32)), (1,))
    edges = agreed & (shared > _EDGE_SHARE * np.percentile(shared[core > 0], 90))
    gap = 2 * round(np.sqrt(core.sum()) / 16) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (gap, gap))
    joined = cv2.morphologyEx(edges.astype(np.uint8) | core, cv2.MORPH_CLOSE, disc)
    outlines, _ = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    middle = landmarks[agreed[y, x]].mean(0).tolist()
    outline = max(outlines, key=lambda each: cv2.pointPolygonTest(each, middle, True))
    cv2.drawContours(core, [outline], 0, (1,), cv2.FILLED)
    # The blur has spread every edge on to the ground.
    return cv2.erode(core, np.ones((5, 5), np.uint8)) > 0, agreed[y, x]


def _length(slopes: MatLike) -> Floats:
    return np.asarray(np.sqrt(np.einsum("yxcd,yxcd->yx", slopes, slopes)), np.float64)


def _upright(region: Mask, zoom: float, most_pixels: float) -> tuple[Floats, list[int]]:
    """A frame for the template that lies square to the board: its pose, and its size."""
    middle, extent, degrees = cv2.minAreaRect(np.argwhere(region)[:, ::-1].astype(np.float32))
    # A board of few pixels is enlarged, or its parts would be lost within a cell or two.
    enlarged = min(_MOST_ENLARGED * zoom, np.sqrt(_ENOUGH_PIXELS / np.prod(extent)))
    zoom = min(max(zoom, enlarged), np.sqrt(most_pixels / np.prod(extent)))
    size = np.maximum(np.ceil(np.multiply(extent, zoom) / _COARSEST_STRIDE).astype(int), 4)
    size *= _COARSEST_STRIDE
    linear = np.asarray(cv2.getRotationMatrix2D((0, 0), -degrees, 1 / zoom))[:, :2]
    pose = np.column_stack([linear, middle - linear @ (size - 1) / 2])
    return np.vstack([pose, (0, 0, 1)]), size.tolist()
