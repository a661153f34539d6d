"""Finds where a design might lie: a coarse sketch is slid over the photo at every scale."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy import fft

from linelens_plugins.assembly_detect.design.features import Maps, photo_maps
from linelens_plugins.assembly_detect.design.laying import View
from linelens_plugins.assembly_detect.design.matching import Match, Pattern
from linelens_plugins.assembly_detect.design.photo import Photo, project
from linelens_plugins.assembly_detect.placements.geometry import Points

_SCALE_STEP = 1.04
# The design's longer side, as a share of that of the photo's busy region.
_LEAST_SHARE, _MOST_SHARE = 0.22, 1.5
_LEAST_PX_PER_MM = 2.0
_PEAKS = 2


def search(pattern: Pattern, photo: Photo, upright: Points) -> Iterator[Match]:
    inverse = np.asarray(np.linalg.inv(upright), np.float64)
    region = photo.busy_region(lambda points: project(inverse, points))
    level = pattern.level(0)
    maps = level.maps("usual")
    maps = maps / np.sqrt((maps**2).sum() + 1e-6)
    turns = [np.rot90(maps[:, ::-1] if pattern.face.mirrored else maps, -n) for n in range(4)]
    turns = [each * np.array([1, 1, 1, (-1) ** n], np.float32) for n, each in enumerate(turns)]
    longest = max(maps.shape[:2])
    shares = np.exp(np.arange(np.log(_MOST_SHARE), np.log(_LEAST_SHARE), -np.log(_SCALE_STEP)))
    spectra: dict[tuple[int, ...], list[Maps]] = {}
    for zoom in shares * max(region.sides) / longest:  # The photo's pixels to one of the maps.
        if zoom * level.px_per_mm < _LEAST_PX_PER_MM:
            break
        width, height = (int(side / zoom) + 8 for side in region.sides)
        corner = np.array(region.centre) - np.array([width, height]) * zoom / 2
        to_photo = upright @ np.array([[zoom, 0, corner[0]], [0, zoom, corner[1]], [0, 0, 1]])
        to_fine = to_photo @ np.array([[0.5, 0, -0.25], [0, 0.5, -0.25], [0, 0, 1]])
        seen = photo_maps(photo.sample(View(to_fine).to_pixels, (2 * width, 2 * height)))
        shape = tuple(_padded(max(side + longest // 4, longest)) for side in (height, width))
        if shape not in spectra:
            spectra = {shape: [_spectrum(each, shape, centred=True).conj() for each in turns]}
        spectrum = _spectrum(seen, shape)
        for turn, own in enumerate(spectra[shape]):
            scores = fft.irfft2(np.einsum("cyx,cyx->yx", spectrum, own), shape)[:height, :width]
            scores = np.ascontiguousarray(scores)
            for _ in range(_PEAKS):
                _, score, _, (x, y) = cv2.minMaxLoc(scores)
                cv2.circle(scores, (x, y), 5, -1e9, -1)
                middle = np.array([x, y]) - (np.array(turns[turn].shape[1::-1]) + 1) % 2 / 2
                to_maps = _placed(pattern, level.px_per_mm, turn, middle)
                view = View(to_photo @ to_maps)
                yield Match(pattern, view, view, score)


def _padded(side: int) -> int:
    """Few sizes, so that the sketch's spectra serve several scales."""
    return min(size << power for size in (4, 5, 6) for power in range(12) if size << power >= side)


def _spectrum(maps: Maps, shape: tuple[int, ...], centred: bool = False) -> Maps:
    padded = np.zeros((maps.shape[2], *shape), np.float32)
    padded[:, : maps.shape[0], : maps.shape[1]] = maps.transpose(2, 0, 1)
    if centred:
        padded = np.roll(padded, (-(maps.shape[0] // 2), -(maps.shape[1] // 2)), (1, 2))
    return np.asarray(fft.rfft2(padded))


def _placed(pattern: Pattern, px_per_mm: float, turn: int, middle: Points) -> Points:
    linear = np.linalg.matrix_power(np.array([[0, -1], [1, 0]]), turn) * px_per_mm
    linear = linear * (-1 if pattern.face.mirrored else 1, 1)
    shift = middle - linear @ pattern.face.bounds.centre
    return np.vstack([np.column_stack([linear, shift]), (0, 0, 1)])
