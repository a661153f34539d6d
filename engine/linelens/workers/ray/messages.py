"""What engine and relay add to the workers' protocol. Each message has a worker's number."""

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
