"""The four outcomes, and how several combine."""

from collections.abc import Iterable
from enum import StrEnum


class Outcome(StrEnum):
    """`fail`: the part is bad. `review`: not sure. `error`: could not inspect."""

    PASS = "pass"
    FAIL = "fail"
    REVIEW = "review"
    ERROR = "error"

    @property
    def code(self) -> int:
        """The number for a PLC register. Never 0, so a cleared register is not a pass."""
        return _CODES[self]

    @property
    def severity(self) -> int:
        return _SEVERITIES[self]


_CODES = {Outcome.PASS: 1, Outcome.FAIL: 2, Outcome.REVIEW: 3, Outcome.ERROR: 4}
_SEVERITIES = {Outcome.PASS: 0, Outcome.REVIEW: 1, Outcome.ERROR: 2, Outcome.FAIL: 3}


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """fail > error > review > pass. Nothing at all is an error, never a pass."""
    return max(outcomes, key=_SEVERITIES.__getitem__, default=Outcome.ERROR)
