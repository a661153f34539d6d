"""Crops of the simulator's pictures as many cameras would take them, with what to find in each."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens.sdk import LinelensError

SIDE = 256
Array = NDArray[Any]


class Crops:
    """Reads a folder that `linelens_sim.scenes.smt.maps` wrote."""

    def __init__(self, folder: Path, rng: np.random.Generator) -> None:
        self._paths, self._rng = sorted(folder.glob("*.png")), rng
        if not self._paths:
            raise LinelensError(f"{folder} has no label maps")

    def batch(self, size: int) -> list[Array]:
        """Pictures; bodies, their cores and the assembly; kinds; and the log of px/mm."""
        paths = [self._paths[each] for each in self._rng.integers(len(self._paths), size=size)]
        return [np.stack(each) for each in zip(*map(self._crop, paths), strict=True)]

    def _crop(self, path: Path) -> tuple[Array, ...]:
        rng = self._rng
        picture = cv2.imread(str(path.with_suffix(".jpg")), cv2.IMREAD_COLOR_RGB)
        labels = cv2.imread(str(path))
        assert picture is not None and labels is not None
        wide = rng.random() < 0.17
        zoom = float(np.exp(rng.uniform(-1.2, -0.3) if wide else rng.uniform(-0.35, 0.35)))
        if rng.random() < 0.06:
            zoom *= 1.7
        if zoom < 0.8:
            picture = cv2.GaussianBlur(picture, (0, 0), 0.35 / zoom)
        height, width = picture.shape[:2]
        x, y = rng.uniform(0.2, 0.8, 2) * (width, height)
        angle = (
            rng.uniform(0, 360) if rng.random() < 0.4 else rng.integers(4) * 90 + rng.normal(0, 2)
        )
        warp = cv2.getRotationMatrix2D((x, y), float(angle), zoom)
        warp[:, 2] += SIDE / 2 - x, SIDE / 2 - y
        picture, labels = (
            cv2.warpAffine(layer, warp, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE)
            for layer, flags in ((picture, cv2.INTER_LINEAR), (labels, cv2.INTER_NEAREST))
        )
        kinds, numbers, assembly = cv2.split(labels)
        if rng.random() < 0.4:
            picture = _other_ground(picture, assembly, rng)
        masks = np.stack([numbers > 0, _cores(numbers), assembly > 0])
        scale = np.float32(np.log(float(path.stem.split("_")[-1]) * zoom))
        return _photographed(picture, rng), masks, kinds[2::4, 2::4], np.asarray(scale)


def _cores(numbers: Array) -> Array:
    """Bodies without their rims, so that touching ones come apart. Large ones lose more."""

    def within(side: int) -> Array:
        square = np.ones((side, side), np.uint8)
        return np.asarray(
            (cv2.erode(numbers, square) == cv2.dilate(numbers, square)) & (numbers > 0)
        )

    large = cv2.dilate(within(19).astype(np.uint8), np.ones((19, 19), np.uint8)) > 0
    return np.where(large, within(9), within(3))


def _other_ground(picture: Array, assembly: Array, rng: np.random.Generator) -> Array:
    """Edges of tables, rails, cloth and paper, with the board's shadow still on them."""
    ground = assembly == 0
    if ground.mean() < 0.03:
        return picture
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    shade = np.minimum((grey + 8) / (np.median(grey[ground][::7]) + 8), 1.3)
    sheet = np.empty((SIDE, SIDE, 3), np.float32)
    for index in range(rng.choice((1, 1, 2, 3))):
        colour = rng.uniform(0, 290) * (1 + rng.normal(0, rng.choice((0.03, 0.3)), 3))
        cells = np.exp(
            rng.uniform(1, 5.5, 2) if rng.random() < 0.3 else np.repeat(rng.uniform(1, 5.5), 2)
        )
        weave = cv2.resize(rng.standard_normal(cells.astype(int), np.float32), (SIDE, SIDE))
        layer = colour + weave[..., None] * (rng.uniform(0, 6) ** 2)
        ys, xs = np.ogrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
        turn = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.2)
        beyond = xs * np.cos(turn) + ys * np.sin(turn) > (rng.uniform(0.4, 1) if index else -2)
        sheet[beyond] = layer[beyond]
    share = cv2.blur(ground.astype(np.float32), (2, 2))[..., None] * ground[..., None]
    return np.asarray(
        np.clip(picture + (sheet * shade[..., None] - picture) * share, 0, 255), np.uint8
    )


def _photographed(picture: Array, rng: np.random.Generator) -> Array:
    mixing = np.eye(3) + rng.normal(0, 0.06, (3, 3))
    vivid = rng.uniform(0.5, 1.4) * (rng.random() > 0.04)
    mixing = (mixing * vivid + (1 - vivid) / 3) * np.exp(rng.normal(0, 0.22))
    levels = (np.arange(256) / 255) ** np.exp(rng.normal(0, 0.25))
    levels = (levels - 0.45) * rng.uniform(0.75, 1.35) + 0.45
    picture = cv2.LUT(
        cv2.transform(picture, mixing), np.clip(levels * 255, 0, 255).astype(np.uint8)
    )
    side = round(SIDE / rng.uniform(1, 3.6)) if rng.random() < 0.3 else SIDE
    picture = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
    picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.2, 0.9))
    if rng.random() < 0.5:
        sharpen = rng.uniform(0.2, 1.5)
        soft = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.8, 3))
        picture = cv2.addWeighted(picture, 1 + sharpen, soft, -sharpen, 0)
    noise = rng.standard_normal((side, side, 1), np.float32) * rng.uniform(0, 2.6) ** 2
    picture = np.clip(picture + noise, 0, 255).astype(np.uint8)
    _, jpeg = cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 100))))
    decoded = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
    assert decoded is not None
    return cv2.resize(decoded, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
