"""Where doubt begins: a model's limits, and how they are set."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from linelens.sdk import Finding, Quality, QualityLimits
from linelens_plugins.component_classify.neighbours import NeighbourLimits

_FINDINGS = 3
_LEAST_WORTH_NAMING = 0.01


class Thresholds(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    output: Literal["logits", "probabilities"] = "logits"
    temperature: PositiveFloat = 1
    min_confidence: float = Field(default=0.8, ge=0, le=1)
    max_distance: float | None = None
    neighbours: NeighbourLimits | None = None
    quality: dict[str, QualityLimits] = Field(default_factory=dict, description="By label.")

    def findings(self, logits: NDArray[np.float64], labels: Sequence[str]) -> list[Finding]:
        """The likeliest class, then any runners-up, with calibrated confidence."""
        weights = np.exp((logits - logits.max()) / self.temperature)
        chances = weights / weights.sum()
        first, *others = np.argsort(-chances, kind="stable")[:_FINDINGS]
        named = [first, *(each for each in others if chances[each] >= _LEAST_WORTH_NAMING)]
        return [Finding(label=labels[each], confidence=round(chances[each], 4)) for each in named]


def quality_by_label(
    truths: Sequence[str], qualities: Sequence[Quality]
) -> dict[str, QualityLimits]:
    """Each class has its own limits: an empty belt is smoother than any sharp picture of a part."""
    pairs = list(zip(truths, qualities, strict=True))
    return {
        label: QualityLimits.allowing([quality for truth, quality in pairs if truth == label])
        for label in sorted(set(truths))
    }
