"""How a patch is laid before the network, and where the cells of its maps lie."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from linelens.sdk import Picture, resize

_STEPS_A_CELL = 4


class Geometry(BaseModel):
    """A manifest's `preprocessing`."""

    model_config = ConfigDict(frozen=True)

    width: int = Field(ge=1)
    height: int = Field(ge=1)
    step: int = Field(ge=1, description="The first layer's stride. It still reads every pixel.")
    poses: int = Field(ge=1, le=8, description="How many mirror images of a patch are scored.")
    second_look: list[str] = Field(
        default_factory=list, description="Doubt about these classes earns more mirror images."
    )
    largest_side: int = Field(ge=1, description="Of the training files.")
    leans: dict[str, tuple[float, float]] = Field(
        default_factory=dict, description="By class: cells from a defect to its peak, x and y."
    )

    @property
    def kernel(self) -> int:
        return self.step + 2

    @property
    def cell(self) -> int:
        return self.step * _STEPS_A_CELL

    def fit(self, picture: Picture) -> Picture:
        return resize(picture, self.width, self.height)

    def centres(self, cells: NDArray[np.integer] | NDArray[np.floating]) -> NDArray[np.float64]:
        """From places in a map to pixels of a fitted picture."""
        return np.asarray((cells + 0.5) * self.cell + 1, np.float64)

    def posed(self, views: Sequence[Picture], count: int | None = None) -> Picture:
        """Poses × channels × height × width. The first pose is the patch as it came."""
        planes = np.empty((3 * len(views), self.height, self.width), np.uint8)
        for number, view in enumerate(views):
            cv2.split(view, list(planes[3 * number : 3 * number + 3]))
        if (count := count or self.poses) == 1:
            return planes[None]
        poses = [planes, planes[:, ::-1, ::-1], planes[:, ::-1], planes[:, :, ::-1]]
        poses += [pose.transpose(0, 2, 1) for pose in poses]
        return np.asarray(np.stack(poses[:count]), np.uint8)
