"""The escape budget: where `pass` ends and `fail` begins, from patches that were held back."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from linelens.sdk import LinelensError
from linelens.training.calibration import fit_temperature, rate_bound, trials_needed, upper_limit
from linelens_plugins.defect_verify.kinds import Kinds, Scores

EscapeRate = Annotated[float, Field(gt=0, le=0.2, description="A share: 0.005 is 0.5%.")]

HELD_BACK = "held-back.npz"
"""In a bundle: the scores from which other settings get their thresholds."""

_REVIEWED_FOR_CAUTION, _HANDFUL = 0.03, 4
_FALSE_CALLS_FAILED = 0.005
_SURE_ODDS = 20


class Budget(BaseModel):
    """A manifest's `thresholds`. Limits are on a patch's risk, the log odds of a true defect."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    passing: list[str]
    escape_rate: float = Field(description="What was asked for.")
    escape_bound: float = Field(description="What the held-back defects support.")
    held_defects: int
    pass_below: float
    fail_above: float
    temperature: float = Field(gt=0)

    @classmethod
    def fit(
        cls, scores: Scores, targets: NDArray[np.int64], kinds: Kinds, escape_rate: float
    ) -> "Budget":
        """A threshold that at most k of n defects lie below lets no more than `rate_bound(k, n)`
        of new ones pass, whatever their scores are like. Any lower one keeps that promise.
        """
        risks, true = kinds.risk(scores), kinds.true[targets]
        if true.all() or not true.any():
            side = "passing" if true.all() else "defect"
            raise LinelensError(f"too few {side} patches to hold any back for the threshold")
        defects, false_calls = np.sort(risks[true]), risks[~true]
        bounds = rate_bound(np.arange(len(defects)), len(defects))
        spare = int((bounds <= escape_rate).sum()) - 1
        # Never pass what is likelier a defect than not.
        pass_below = min(defects[max(spare, 0)], 0)
        if spare < 0:
            # The fewer the defects, the less they say of the faintest, so the nearer it keeps to
            # what false calls need. A handful of false calls says little of that either.
            needed = upper_limit(false_calls, _REVIEWED_FOR_CAUTION)
            room = max(len(defects) / trials_needed(escape_rate), _HANDFUL / len(false_calls))
            pass_below = min(pass_below, needed + min(room, 0.5) * (pass_below - needed))
        temperature = fit_temperature(np.column_stack([0 * risks, risks]), true.astype(int))
        sure = temperature * np.log(_SURE_ODDS)
        return cls(
            passing=kinds.passing,
            escape_rate=escape_rate,
            escape_bound=bounds[max(spare, 0)],
            held_defects=len(defects),
            pass_below=pass_below,
            fail_above=np.clip(upper_limit(false_calls, _FALSE_CALLS_FAILED), temperature, sure),
            temperature=temperature,
        )
