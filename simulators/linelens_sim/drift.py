"""What slowly goes wrong with a lamp, a lens or a camera's mount."""

from dataclasses import replace

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from linelens.sdk import LinelensError, Picture, Shot


class Drift(BaseModel):
    """How things stand at the last frame. They get there evenly from the first."""

    model_config = ConfigDict(strict=True)

    brightness: float = Field(default=1, ge=0, le=10, description="A factor.")
    blur: float = Field(default=0, ge=0, le=50, description="A Gaussian's sigma, in pixels.")
    noise: float = Field(default=0, ge=0, le=255, description="Its sigma, in grey levels.")
    shift: float = Field(default=0, ge=-10_000, le=10_000, description="Pixels to the right.")
    turn: float = Field(default=0, ge=-360, le=360, description="Degrees anticlockwise.")

    def apply(self, shot: Shot, progress: float, rng: np.random.Generator) -> Shot:
        """`progress` runs from 0 to 1."""
        if not shot.views:
            raise LinelensError("drift: only pictures can drift, and this scene has none")
        views = {view: self._picture(each, progress, rng) for view, each in shot.views.items()}
        return replace(shot, views=views)

    def _picture(self, picture: Picture, progress: float, rng: np.random.Generator) -> Picture:
        height, width = picture.shape[:2]
        move = cv2.getRotationMatrix2D((width / 2, height / 2), self.turn * progress, 1)
        move[0, 2] += self.shift * progress
        seen = cv2.warpAffine(picture, move, (width, height), borderMode=cv2.BORDER_REPLICATE)
        if sigma := self.blur * progress:
            seen = cv2.GaussianBlur(seen, (0, 0), sigma)
        levels = seen * np.float32(1 + (self.brightness - 1) * progress)
        if self.noise:
            levels += rng.standard_normal(levels.shape, np.float32) * (self.noise * progress)
        return np.asarray(levels.round().clip(0, 255), np.uint8)
