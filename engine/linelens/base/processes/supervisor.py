"""The engine's side of a source's, a sink's or the console's process, replaced if it fails."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from linelens.base.log import log
from linelens.base.loop import Loop
from linelens.base.processes.events import RETRY_S, Down, Ended
from linelens.base.processes.process import ChildProcess

PATIENCE_S = 60


class Supervisor(ABC):
    """`shared` are file descriptors that each of its processes inherits."""

    module: ClassVar[str]
    what: ClassVar[str]
    dismissible: ClassVar[bool] = False
    """Its process gets a moment to end by itself."""

    def __init__(self, key: str, loop: Loop, shared: Sequence[int] = ()) -> None:
        self.key = key
        """Where it stands in the configuration."""
        self.problem: str | None = None
        self._loop = loop
        self._shared = shared
        self._child: ChildProcess | None = None
        self._spawn_at = 0.0
        self._silent_by = math.inf

    def tick(self, now: float) -> None:
        if self._child and now > self._silent_by:
            self._restart_frozen()
        if self._child is None and now >= self._spawn_at:
            self._spawn_at = now + RETRY_S
            try:
                self._child = ChildProcess(self._loop, self.module, self._on_event, self._shared)
            except OSError as error:
                self._go_down(f"cannot start its process: {error}")
                return
            log.info(f"started {self.what}'s process", key=self.key, process=self._child.pid)
            self._expect_word(PATIENCE_S)
            self._begin()

    def close(self) -> None:
        if self._child:
            (self._child.dismiss if self.dismissible else self._child.kill)()
        self._child = None

    @abstractmethod
    def _begin(self) -> None:
        """A new process has been started."""

    @abstractmethod
    def _hear(self, event: object) -> None: ...

    def _restart_frozen(self) -> None:
        if self._child:
            self._child.kill()
        self._child = None
        self.close()
        self._go_down("it has frozen")

    def _tell(self, request: object) -> None:
        if self._child:
            self._child.send(request)

    def _expect_word(self, within_s: float | None) -> None:
        self._silent_by = time.monotonic() + (math.inf if within_s is None else within_s)

    def _on_event(self, event: object) -> None:
        match event:
            case Ended(cause):
                self._child = None
                self._go_down(f"its process ended: {cause}")
            case Down(problem):
                self._expect_word(PATIENCE_S)
                self._go_down(problem)
            case _:
                self._hear(event)

    def _go_down(self, problem: str) -> None:
        problem = problem.encode(errors="replace").decode()  # It may quote a plugin's broken text.
        if problem != self.problem:
            log.error(f"{self.what} does not work", key=self.key, cause=problem)
        self.problem = problem

    def _recover(self) -> None:
        if self.problem:
            log.info(f"{self.what} works again", key=self.key)
        self.problem = None
