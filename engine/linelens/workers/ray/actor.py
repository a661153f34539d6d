"""A worker on a Ray node: the same server as in a local process, with queues for its channel."""

import os
import threading
import traceback
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from queue import SimpleQueue

import ray

from linelens.workers.protocol import Event, Request
from linelens.workers.ray import bundles
from linelens.workers.ray.messages import Placed


class _Queues:
    def __init__(self) -> None:
        self.requests: SimpleQueue[Request] = SimpleQueue()
        self.events: SimpleQueue[Event] = SimpleQueue()

    def send(self, event: Event) -> None:
        self.events.put(event)

    def receive(self) -> Request:
        return self.requests.get()


class Actor:
    def __init__(self) -> None:
        from linelens.workers.serve import Server  # The relay has no use for the inspectors.

        self._queues = _Queues()
        threading.Thread(target=_serve_or_die, args=[Server(self._queues).serve]).start()

    def place(self) -> Placed:
        node = ray.util.get_node_ip_address()  # type: ignore[no-untyped-call]
        return Placed(node, os.getpid(), version("linelens"))

    def tell(self, request: Request) -> None:
        self._queues.requests.put(request)

    @ray.method(concurrency_group="events")
    def hear(self) -> Event:
        return self._queues.events.get()

    @ray.method(concurrency_group="bundles")
    def find_bundle(self, sha256: str) -> Path | None:
        return bundles.find(sha256)

    @ray.method(concurrency_group="bundles")
    def keep_bundle(self, sha256: str, files: Mapping[str, bytes]) -> Path:
        return bundles.keep(sha256, files)


def _serve_or_die(serve: Callable[[], None]) -> None:
    try:
        serve()
    except BaseException:
        traceback.print_exc()
    os._exit(1)  # So that the engine hears of it now, and not when the worker seems to hang.
