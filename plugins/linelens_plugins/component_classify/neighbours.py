"""How far a picture lies from those that were taught, as an untouched ImageNet network sees it.

Fine-tuning discards whatever does not tell the taught classes apart, and with it much of what
would tell an untaught part.
"""

import io

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, PositiveFloat

from linelens import sdk
from linelens.sdk import Bundle, Picture
from linelens_plugins.component_classify.preprocessing import Preprocessing

FEATURES, MEMORY = "features.onnx", "neighbours.npz"

Vectors = NDArray[np.float32]

_LEAST_SIDE = 96  # Smaller pictures are enlarged, or the last stage would be a single cell.


class NeighbourLimits(BaseModel):
    max_distance: list[PositiveFloat]
    """For each of the model's labels."""


class Describer:
    def __init__(self, network: bytes, preprocessing: Preprocessing) -> None:
        self._session = sdk.onnx_session(network)
        self._preprocessing = preprocessing
        size = preprocessing.width, preprocessing.height
        self._size = [max(round(side * max(_LEAST_SIDE / max(size), 1)), 32) for side in size]

    def describe(self, picture: Picture) -> Vectors:
        return self.describe_fitted(self._preprocessing.fit(picture))

    def describe_fitted(self, pixels: Picture) -> Vectors:
        batch = np.ascontiguousarray(sdk.resize(pixels, *self._size)[None])
        return np.asarray(self._session.run(None, {"pictures": batch})[0][0])


class Neighbours:
    def __init__(
        self, bundle: Bundle, preprocessing: Preprocessing, limits: NeighbourLimits
    ) -> None:
        self._describer = Describer(bundle.read(FEATURES), preprocessing)
        saved = np.load(io.BytesIO(bundle.read(MEMORY)))
        vectors, targets = saved["vectors"].astype(np.float32), saved["targets"]
        self._classes = [(vectors[targets == at], it) for at, it in enumerate(limits.max_distance)]

    def strangeness(self, picture: Picture, named: int) -> float:
        """Over 1, the picture is unlike all that were taught as the class `named`."""
        vectors, limit = self._classes[named]
        return float(1 - (vectors @ self._describer.describe(picture)).max(initial=0)) / limit
