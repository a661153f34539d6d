"""What a pool needs of the stations that it serves."""

from collections.abc import Callable, Container, Sequence
from typing import Any, Protocol

from linelens.inspection.jobs import Answer
from linelens.inspection.plans import Plan


class Queue(Protocol):
    """Its frames have a `plan`, `views` and a `header`."""

    plan: Plan
    on_busy: Callable[[Any], None]

    @property
    def idle(self) -> bool: ...
    @property
    def next_due(self) -> float | None: ...
    def expire(self, now: float) -> None: ...
    def take_batch(
        self, loaded: Container[int], workers: int, turn_s: float, now: float
    ) -> list[Any]: ...
    def answer(
        self, batch: Sequence[Any], answers: Sequence[Sequence[Answer]], now: float, took_s: float
    ) -> None: ...
    def lose(self, batch: Sequence[Any], cause: str) -> None: ...
