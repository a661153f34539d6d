"""What the engine can hear about any of its child processes."""

from typing import NamedTuple

RETRY_S = 1
FAREWELL_S = 1
"""For a child that has something to undo outside, from when it is dismissed or orphaned."""


class Down(NamedTuple):
    """What the process runs has stopped, for this cause, and is tried again."""

    problem: str


class Ended(NamedTuple):
    """The process is gone. The last event, made on the engine's side."""

    cause: str
