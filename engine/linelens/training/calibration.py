"""Confidence and limits, from pictures that a model was not fitted on."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

CONFIDENCE = 0.95

_TEMPERATURES = np.geomspace(0.05, 50, 140)


def fit_temperature(logits: ArrayLike, targets: ArrayLike) -> float:
    """What to divide logits by, so that their softmax is right as often as it claims.

    As in Platt scaling, n pictures earn a certainty of (n + 1) / (n + 2) and no more. Without
    that, a small set with no mistake in it would drive every confidence to 1.
    """
    scores = np.asarray(logits, np.float64)
    count, classes = scores.shape
    doubt = 1 / (count + 2)
    truth = np.full_like(scores, doubt / (classes - 1))
    truth[np.arange(count), np.asarray(targets)] = 1 - doubt

    def loss(temperature: float) -> float:
        return -float((truth * _log_softmax(scores / temperature)).sum())

    return float(min(_TEMPERATURES, key=loss))


def upper_limit(scores: ArrayLike, share: float) -> float:
    """The score that at most `share` of new pictures exceed, if they are like these.

    With too few scores to tell, it is the largest: a new picture that is odder than any seen
    gets no benefit of the doubt.
    """
    ranked = np.sort(np.asarray(scores, np.float64))
    rank = int(np.ceil((len(ranked) + 1) * (1 - share)))
    return float(ranked[min(rank, len(ranked)) - 1])


def rate_bound(events: ArrayLike, trials: int) -> NDArray[np.float64]:
    """The most that a rate can be, at `CONFIDENCE`, given so many `events` (Clopper-Pearson)."""
    from scipy.special import betaincinv

    seen = np.asarray(events)
    bound = betaincinv(seen + 1, np.maximum(trials - seen, 1), CONFIDENCE)
    return np.where(seen < trials, bound, 1)


def trials_needed(rate: float) -> int:
    """How many trials with no event bring `rate_bound` down to `rate`."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-rate))


def _log_softmax(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True), np.float64)
