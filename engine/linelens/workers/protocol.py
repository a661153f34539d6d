"""What the engine and a worker say to each other. All of it pickles, wherever the worker runs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

from linelens.base.processes.events import Ended
from linelens.inspection.jobs import Job, Payload
from linelens.inspection.steps import Step
from linelens.inspection.verdicts import WrittenAnswer
from linelens.workers.memory import MemoryExceeded

_job: Callable[[Any], Job] = partial(tuple.__new__, Job)
_payload: Callable[[Any], Payload] = partial(tuple.__new__, Payload)
_answer: Callable[[Any], WrittenAnswer] = partial(tuple.__new__, WrittenAnswer)


class Load(NamedTuple):
    plan: int
    steps: Sequence[Step]


class Unload(NamedTuple):
    plan: int


class Inspect(NamedTuple):
    plan: int
    jobs: Sequence[Job]

    def __reduce__(self) -> tuple[Any, ...]:
        """Plain tuples pickle several times as fast as named ones."""
        jobs = [({name: (*it,) for name, it in job[0].items()}, job[1:]) for job in self.jobs]
        return _unpack_jobs, (self.plan, jobs)


class Loaded(NamedTuple):
    plan: int
    problem: str | None


class Inspected(NamedTuple):
    answers: Sequence[Sequence[WrittenAnswer]]
    took_s: float = 0
    """In the worker, without the way there and back."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack_answers, ([[*map(tuple, each)] for each in self.answers], self.took_s)


def _unpack_jobs(plan: int, jobs: list[Any]) -> Inspect:
    return Inspect(
        plan,
        [_job(({name: _payload(it) for name, it in views.items()}, *rest)) for views, rest in jobs],
    )


def _unpack_answers(answers: list[Any], took_s: float) -> Inspected:
    return Inspected([[*map(_answer, each)] for each in answers], took_s)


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
