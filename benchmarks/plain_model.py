"""The work that linelens, its peer and the floor all do. It needs nothing of linelens."""

import cv2
import numpy as np
import onnxruntime
import simplejpeg


class PlainModel:
    def __init__(self, model: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        cv2.setNumThreads(1)
        self._session = onnxruntime.InferenceSession(model, options)
        _, self._height, self._width, _ = self._session.get_inputs()[0].shape

    def of_jpegs(self, files: list[bytes]) -> list[list[float]]:
        return self.of_pictures([simplejpeg.decode_jpeg(file) for file in files])

    def of_pictures(self, pictures: list[np.ndarray]) -> list[list[float]]:
        """The chance of each class, for each picture."""
        batch = np.stack([cv2.resize(each, (self._width, self._height)) for each in pictures])
        return self._session.run(None, {"pictures": batch})[0].tolist()
