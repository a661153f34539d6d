"""What a pool needs of the stations that it serves."""

from collections.abc import Callable, Container, Sequence
from typing import Any, Protocol

from linelens.inspection.plans import Plan
from linelens.inspection.verdicts import WrittenAnswer


class Queue(Protocol):
    """Its frames have a `plan`, `views` and a `header`."""

    plan: Plan
    on_busy: Callable[[Any], None]

    @property
    def idle(self) -> bool: ...
    @property
    def next_due(self) -> float | None: ...
    @property
    def waiting_since(self) -> float: ...
    def expire(self, now: float) -> None: ...
    def take_batch(
        self, loaded: Container[int], workers: int, turn_s: float, now: float
    ) -> list[Any]: ...
    def answer(
        self,
        batch: Sequence[Any],
        answers: Sequence[Sequence[WrittenAnswer]],
        now: float,
        took_s: float,
    ) -> None: ...
    def lose(self, batch: Sequence[Any], cause: str) -> None: ...
