"""What passes between engine and relay beside the workers' protocol, each with a worker's number."""

from typing import NamedTuple


class Hire(NamedTuple):
    address: str
    device: str


class Dismiss(NamedTuple):
    pass


class Placed(NamedTuple):
    node: str
    pid: int
    version: str
