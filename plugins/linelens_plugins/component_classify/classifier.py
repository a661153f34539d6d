"""Runs an ONNX classifier, ours or a user's, once it has shown that it fits its manifest."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from linelens.sdk import LinelensError, Picture
from linelens_plugins.component_classify.preprocessing import Preprocessing

if TYPE_CHECKING:
    from onnxruntime import InferenceSession, NodeArg

DISTANCE_OUTPUT = "linelens_distance"
_LEAST_PROBABILITY = 1e-12


class Answer(NamedTuple):
    logits: NDArray[np.float64]
    distance: float
    """The higher, the less the picture is like those that the model learnt."""


class Classifier:
    def __init__(
        self,
        session: InferenceSession,
        preprocessing: Preprocessing,
        classes: int,
        gives_probabilities: bool = False,
    ) -> None:
        self._session = session
        self._preprocessing = preprocessing
        self._gives_probabilities = gives_probabilities
        self._input = only_input(session).name
        first, *others = (output.name for output in session.get_outputs())
        self._outputs = [first, DISTANCE_OUTPUT] if DISTANCE_OUTPUT in others else [first]
        self.probe_scores = self._warm_up(classes)

    def answer(self, picture: Picture) -> Answer:
        scores, *distance = self._run(picture)
        logits = scores.ravel()
        if self._gives_probabilities:
            logits = np.log(np.maximum(logits, _LEAST_PROBABILITY))
        # With no distance of its own, a model shows an odd picture by weak evidence for any class.
        return Answer(logits, distance[0].item() if distance else -float(logits.max()))

    def _run(self, picture: Picture) -> list[NDArray[np.float64]]:
        # One at a time: on one thread a batch is no faster, and many models take only one.
        outputs = self._session.run(
            self._outputs, {self._input: self._preprocessing.tensor(picture)}
        )
        return [np.asarray(output, np.float64) for output in outputs]

    def _warm_up(self, classes: int) -> NDArray[np.float64]:
        probe = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
        try:
            scores, *_ = self._run(probe)
        except Exception as error:  # onnxruntime's errors share no base class.
            given, taken = self._preprocessing.tensor(probe), only_input(self._session)
            raise LinelensError(
                f"the model takes {taken.type} {taken.shape}, and does not run on the "
                f"{given.dtype} {list(given.shape)} that its manifest describes: "
                + " ".join(str(error).split())
            ) from None
        if scores.squeeze().shape != (classes,):
            raise LinelensError(
                f"the model's first output has shape {list(scores.shape)}, "
                f"which is not one score for each of its {classes} labels"
            )
        if not np.isfinite(scores).all():
            raise LinelensError("the model answers with NaN or infinity")
        return scores.ravel()


def only_input(session: InferenceSession) -> NodeArg:
    inputs = session.get_inputs()
    if len(inputs) != 1:
        raise LinelensError(f"the model has {len(inputs)} inputs; a classifier takes one picture")
    return inputs[0]
