"""Which classes pass, and what a patch's scores say about them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator

from linelens.sdk import LinelensError, suggest

Real = TypeVar("Real", np.float32, np.float64)
Scores = NDArray[np.float64]
"""In the last axis, the log odds that each class shows somewhere in a patch; 0 for `good`."""

Labels = Annotated[
    list[str], BeforeValidator(lambda given: given.split(",") if isinstance(given, str) else given)
]

GOOD = "good"
USUALLY_PASSING = (GOOD, "dust", "large-dust", "oxidation", "pseudo")
_FEW, _SAFE_EXPONENT = 500, 70


def folded(label: str) -> str:
    """Case does not count, and spaces, `-` and `_` are alike."""
    return re.sub(r"[\s_-]+", "-", label.strip().casefold())


def any_of(log_odds: NDArray[Real], axis: int | tuple[int, ...]) -> NDArray[Real]:
    """The log odds that any of several rare things is so."""
    if log_odds.size > _FEW and np.abs(log_odds).max() < _SAFE_EXPONENT:  # Four times as quick.
        return np.asarray(np.log(np.exp(log_odds).sum(axis)))
    return np.asarray(np.logaddexp.reduce(log_odds, axis))


@dataclass(frozen=True)
class Kinds:
    labels: Sequence[str]
    true: NDArray[np.bool_]
    """For each label, whether it is a true defect."""
    visible: NDArray[np.bool_]
    """For each label, whether it is something to be seen, with a map. `good` is not."""

    @classmethod
    def of(cls, labels: Sequence[str], passing: Sequence[str] | None) -> "Kinds":
        names = [folded(label) for label in labels]
        for written in passing or ():
            if folded(written) not in names:
                hint = suggest(written, labels)
                raise LinelensError(f"passing: there is no class {written!r}; {hint}")
        passes = {GOOD, *map(folded, USUALLY_PASSING if passing is None else passing)}
        true = np.array([name not in passes for name in names])
        if true.all():
            raise LinelensError(
                f"none of the classes {', '.join(labels)} passes: name the false calls with "
                f"`--set passing=CLASS,CLASS`, or call them {', '.join(USUALLY_PASSING)}"
            )
        if not true.any():
            raise LinelensError(
                f"all of the classes {', '.join(labels)} pass: one must be a defect"
            )
        return cls(labels, true, np.array([name != GOOD for name in names]))

    @property
    def passing(self) -> list[str]:
        return [label for label, true in zip(self.labels, self.true, strict=True) if not true]

    def passes(self, label: str) -> bool:
        """A class that the model lacks passes if its name is one of the usual."""
        known = folded(label) in map(folded, self.labels)
        return folded(label) in map(folded, self.passing if known else USUALLY_PASSING)

    def risk(self, scores: Scores) -> Scores:
        """The log odds of any true defect. What else the patch shows has no say in it."""
        return any_of(scores[..., self.true], -1)

    def likeliest(self, scores: Scores) -> NDArray[np.intp]:
        """A true defect comes before any false call beside it."""
        side = self.true == (self.risk(scores) > 0)[..., None]
        return np.asarray(np.where(side, scores, -np.inf).argmax(-1))
