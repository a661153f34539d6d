"""The engine's services, driven as one."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import TypeVar

from linelens.base.guard import Guard
from linelens.config import Config
from linelens.config.service import Service
from linelens.stations.frames import Decided

ServiceT = TypeVar("ServiceT", bound=Service)
Follow = Callable[[Sequence[Decided]], None]
_Shield = AbstractContextManager[None]


class Services:
    """An exception in one ends the engine like a kill, unless it was added with a guard."""

    def __init__(self, resources: ExitStack) -> None:
        self._resources = resources
        self._services: list[tuple[Service, _Shield]] = []
        self._followers: list[tuple[Follow, _Shield]] = []

    def add(self, service: ServiceT, guard: Guard | None = None) -> ServiceT:
        """Its `follow`, if any, gets the frames of each commit once their results are out."""
        shield = guard or nullcontext()
        self._services.append((service, shield))
        if follow := getattr(service, "follow", None):
            self._followers.append((follow, shield))
        self._resources.callback(_close, service, shield)
        return service

    @property
    def starting(self) -> bool:
        return any(service.starting for service, _ in self._services)

    @property
    def problems(self) -> list[str]:
        problems: list[str] = []
        for service, shield in self._services:
            with shield:
                problems += service.problems
            if isinstance(shield, Guard):
                problems += shield.problems
        return problems

    def configure(self, config: Config) -> None:
        for service, shield in self._services:
            with shield:
                service.configure(config)

    def follow(self, frames: Sequence[Decided]) -> None:
        for follow, shield in self._followers:
            with shield:
                follow(frames)

    def tick(self, now: float) -> None:
        for service, shield in self._services:
            with shield:
                service.tick(now)


def _close(service: Service, shield: _Shield) -> None:
    with shield:
        service.close()
