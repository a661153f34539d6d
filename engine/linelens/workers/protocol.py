"""What the engine and a worker say to each other. All of it pickles, wherever the worker runs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from linelens.base.processes.events import Ended
from linelens.inspection.jobs import Job
from linelens.inspection.steps import Step
from linelens.inspection.verdicts import WrittenAnswer
from linelens.workers.memory import MemoryExceeded


class Load(NamedTuple):
    plan: int
    steps: Sequence[Step]


class Unload(NamedTuple):
    plan: int


class Inspect(NamedTuple):
    plan: int
    jobs: Sequence[Job]


class Loaded(NamedTuple):
    plan: int
    problem: str | None


class Inspected(NamedTuple):
    answers: Sequence[Sequence[WrittenAnswer]]
    took_s: float = 0
    """In the worker, without the way there and back."""


Request = Load | Unload | Inspect
Event = Loaded | Inspected | MemoryExceeded | Ended


class Worker(Protocol):
    """Takes one `Inspect` at a time, and loads in the background meanwhile."""

    placed: bool
    """False while a cluster is still finding a place for it. It is sent nothing until then."""

    def send(self, request: Request) -> None:
        """Never blocks."""

    def kill(self) -> None:
        """No event follows."""


StartWorker = Callable[[Callable[[Event], None]], Worker]
