"""Keeps a fault in a part that never decides from ending the engine."""

import time
from types import TracebackType

from linelens.base.errors import describe
from linelens.base.log import log

_TOLD_FOR_S = 60


class Guard:
    """Swallows the exceptions of its `with` block, and tells of them for a while."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._problem = ""
        self._until = 0.0

    @property
    def problems(self) -> list[str]:
        return [self._problem] if time.monotonic() < self._until else []

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> bool:
        if not isinstance(error, Exception):
            return False
        if not self.problems:
            log.error("a part of the engine failed", part=self._name, exc_info=error)
            cause = describe(error).encode(errors="replace").decode()
            self._problem = f"{self._name} failed, and the line goes on without it: {cause}"
        self._until = time.monotonic() + _TOLD_FOR_S
        return True
