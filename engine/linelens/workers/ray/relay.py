"""A child of the engine that is Ray's driver: it passes requests to actors, and events back."""

import logging
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import ray

from linelens.base.errors import LinelensError, describe
from linelens.base.log import configure_logging, log
from linelens.base.processes.channel import Channel, serve_parent
from linelens.base.processes.events import Ended
from linelens.workers.protocol import Request
from linelens.workers.ray.link import ActorLink
from linelens.workers.ray.messages import Dismiss, Hire

_LOOK_S, _PATIENCE_S, _CONNECT_S = 2, 20, 60


class Relay:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._sending = threading.Lock()
        self._links: dict[int, ActorLink] = {}

    def serve(self) -> None:
        configure_logging()
        while True:
            self._pass_on(*self._channel.receive())

    def _pass_on(self, number: int, message: Hire | Dismiss | Request) -> None:
        if isinstance(message, Hire):
            if not ray.is_initialized():
                self._connect(message.address)
            self._links[number] = ActorLink(message.device, partial(self._tell_engine, number))
        elif (link := self._links.get(number)) is None:
            return
        elif isinstance(message, Dismiss):
            link.end("dismissed")
        else:
            link.send(message)

    def _tell_engine(self, number: int, event: object) -> None:
        if isinstance(event, Ended):
            self._links.pop(number, None)
        with self._sending, suppress(ConnectionError):
            self._channel.send((number, event))

    def _connect(self, address: str) -> None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        # Not on the main thread, where Ray would take over SIGTERM: the engine needs its workers
        # in order to finish what it accepted.
        _or_exit(partial(ray.init, address, logging_level=logging.ERROR), _CONNECT_S)
        threading.Thread(target=self._watch_the_cluster, daemon=True).start()

    def _watch_the_cluster(self) -> None:
        """Ray waits for ever for a head that has started anew. A new relay can reach that."""
        while True:
            time.sleep(_LOOK_S)
            if not any(link.placed for link in self._links.copy().values()):
                _or_exit(_check_own_node, _PATIENCE_S)


def _check_own_node() -> None:
    own = ray.get_runtime_context().get_node_id()
    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    if not any(node["Alive"] and node["NodeID"] == own for node in nodes):
        raise LinelensError("this machine is no longer a node of the cluster")


def _or_exit(call: Callable[[], object], timeout_s: float) -> None:
    try:
        ThreadPoolExecutor(1).submit(call).result(timeout_s)
    except Exception as error:
        silent = isinstance(error, TimeoutError)
        log.error("cannot reach Ray", cause="it does not answer" if silent else describe(error))
        os._exit(1)


if __name__ == "__main__":
    serve_parent(lambda channel: Relay(channel).serve())
