"""From a picture to a network's input: defined once, and kept in the manifest."""

from functools import cached_property
from typing import Annotated, Literal, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, model_validator

from linelens.sdk import Picture, halve, resize

Side = Annotated[int, Field(ge=8, le=4096)]

_CONVERSIONS = {"bgr": cv2.COLOR_RGB2BGR, "grey": cv2.COLOR_RGB2GRAY}
_LEAST_PIXELS = 128  # The picture checks need this many, however small the network's input is.


class Preprocessing(BaseModel):
    """The picture is brought to the size; a value is then (pixel × scale - mean) / std."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    width: Side
    height: Side
    crop: float = Field(default=0, ge=0, le=1)
    """0 stretches the whole picture. 1 takes as much of its middle as has the input's shape."""
    layout: Literal["NCHW", "NHWC"] = "NCHW"
    channels: Literal["rgb", "bgr", "grey"] = "rgb"
    scale: PositiveFloat = 1 / 255
    mean: list[float] = [0]
    std: list[PositiveFloat] = [1]
    dtype: Literal["float32", "float16", "float64", "uint8"] = "float32"

    @model_validator(mode="after")
    def _one_value_a_channel(self) -> Self:
        depth = 1 if self.channels == "grey" else 3
        if not {len(self.mean), len(self.std)} <= {1, depth}:
            raise ValueError(f"mean and std each need one value, or one for each of {depth}")
        return self

    @property
    def enough_pixels(self) -> int:
        return max(round(max(self.width, self.height) / (self.crop or 1)), _LEAST_PIXELS)

    def reduce(self, picture: Picture) -> Picture:
        """Bring raw pixels and PNG files to the size at which a JPEG would be decoded."""
        return halve(picture, self.enough_pixels)

    def fit(self, picture: Picture) -> Picture:
        picture = self.reduce(picture)
        if self.crop:
            rows, columns = picture.shape[:2]
            zoom = self.crop * min(rows / self.height, columns / self.width)
            high, wide = (max(round(side * zoom), 1) for side in (self.height, self.width))
            top, left = (rows - high) // 2, (columns - wide) // 2
            picture = picture[top : top + high, left : left + wide]
        return resize(picture, self.width, self.height)

    def tensor(self, picture: Picture) -> NDArray[np.generic]:
        """A batch of one."""
        pixels = self.fit(picture)
        if self.channels in _CONVERSIONS:
            pixels = np.atleast_3d(cv2.cvtColor(pixels, _CONVERSIONS[self.channels]))
        gain, offset = self._affine
        planes = pixels.transpose(2, 0, 1).astype(np.float32, order="C") * gain + offset
        arranged = planes if self.layout == "NCHW" else planes.transpose(1, 2, 0)
        return np.ascontiguousarray(arranged[None], self.dtype)

    @cached_property
    def _affine(self) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
        mean, std = (np.array(each, np.float32).reshape(-1, 1, 1) for each in (self.mean, self.std))
        return self.scale / std, -mean / std
