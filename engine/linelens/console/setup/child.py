"""Runs a plugin's code in a process of its own, where it may hang or crash at no cost."""

import os
import sys
import threading
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, Generic, TypeVar

from linelens.base.errors import LinelensError, describe
from linelens.base.processes.child import end_child, live_as_child, start_child
from linelens.learning.priority import run_behind_the_line

Item = TypeVar("Item")
_FAREWELL_S = 2


class Child(Generic[Item]):
    """A generator, which takes a step there for each `next` here."""

    def __init__(self, work: Callable[..., Generator[Item, None, None]], *arguments: Any) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = start_child(__name__, theirs.fileno(), keep=[theirs.fileno()])
        self._request: object = work, arguments

    def next(self, patience_s: float) -> Item:
        try:
            request, self._request = self._request, None
            self._pipe.send(request)
            if not self._pipe.poll(patience_s):
                raise LinelensError(f"it gave no answer in {patience_s:g} s")
            problem, item = self._pipe.recv()
        except (EOFError, OSError):
            raise LinelensError("its process has crashed") from None
        if problem:
            raise LinelensError(problem)
        return item  # type: ignore[no-any-return]

    def close(self) -> None:
        """It has a moment in which to let go of its camera. Any thread may call this."""
        assert self._process.stdin
        self._process.stdin.close()
        with suppress(OSError):
            self._pipe.send(False)
        ending = threading.Timer(_FAREWELL_S, end_child, [self._process])
        ending.daemon = True
        ending.start()


def _serve(pipe: Connection) -> None:
    from linelens.workers.memory import yield_to_the_engine

    run_behind_the_line(os.getpid())
    live_as_child(_FAREWELL_S)
    yield_to_the_engine()
    with suppress(EOFError, OSError):
        if not (request := pipe.recv()):
            return
        work, arguments = request
        with closing(work(*arguments)) as items:
            while True:
                try:
                    answer = None, next(items)
                except Exception as error:
                    text = str(error) if isinstance(error, LinelensError) else describe(error)
                    pipe.send((text, None))
                    return
                pipe.send(answer)
                if pipe.recv() is False:
                    return


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
    os._exit(0)
