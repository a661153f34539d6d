"""Moments by the monotonic clock, and the dates under which they outlast the process."""

import time

JUST_S = 2e-5
"""A difference that outlasts the way to a date and back."""
_STEP_S = 0.1
_offset = 0.0


def date_of(tick: float) -> float:
    """Seconds since 1970."""
    return tick + _present_offset()


def tick_of(date: float) -> float:
    return date - _present_offset()


def _present_offset() -> float:
    """It changes only if the clock steps, so that moments keep their order to the microsecond."""
    global _offset
    if abs((offset := time.time() - time.monotonic()) - _offset) > _STEP_S:
        _offset = offset
    return _offset
