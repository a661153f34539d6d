"""The engine's side of Ray.

Only a child, the relay, imports Ray: its calls block, and it ends a process that loses the cluster.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import count

from linelens.base.errors import LinelensError
from linelens.base.log import log
from linelens.base.loop import Loop
from linelens.base.processes.events import Ended
from linelens.base.processes.process import ChildProcess
from linelens.config.values import is_loopback
from linelens.models.onnx import chosen_device
from linelens.workers.protocol import Event, Request, Worker
from linelens.workers.ray.messages import Dismiss, Hire, Placed


@dataclass
class _RayWorker:
    cluster: "Cluster"
    relay: ChildProcess
    number: int
    on_event: Callable[[Event], None]
    placed: bool = False

    def send(self, request: Request) -> None:
        if self.relay is self.cluster.relay:
            self.relay.send((self.number, request))

    def kill(self) -> None:
        self.cluster.dismiss(self)


class Cluster:
    def __init__(self, address: str, trusted_network: bool, loop: Loop) -> None:
        if find_spec("ray") is None:
            raise LinelensError("workers.ray: Ray is not installed; install the ray extra")
        local = address == "auto" or is_loopback(address.rpartition(":")[0])
        has_token = os.environ.get("RAY_AUTH_MODE", "token").lower() == "token"  # Ray's default.
        if not (local or has_token or trusted_network):
            raise LinelensError(
                "workers.ray: with no token, whoever reaches Ray can run code on this machine; "
                "set RAY_AUTH_MODE=token on every node and here, or workers.trusted_network = true"
            )
        self.relay: ChildProcess | None = None
        self._hire = Hire(address, chosen_device())
        self._loop = loop
        self._workers: dict[int, _RayWorker] = {}
        self._numbers = count()

    def start_worker(self, on_event: Callable[[Event], None]) -> Worker:
        if self.relay is None:
            self.relay = ChildProcess(self._loop, "linelens.workers.ray.relay", self._hear)
            log.info("connecting to Ray", address=self._hire.address, relay=self.relay.pid)
        worker = _RayWorker(self, self.relay, next(self._numbers), on_event)
        self._workers[worker.number] = worker
        self.relay.send((worker.number, self._hire))
        return worker

    def dismiss(self, worker: _RayWorker) -> None:
        self._workers.pop(worker.number, None)
        if worker.relay is not self.relay:
            return
        if any(each.placed for each in self._workers.values()):
            worker.relay.send((worker.number, Dismiss()))
        else:  # It may be the relay that hangs. Ray ends its actors with it.
            worker.relay.kill()
            self._lose_relay("the relay to Ray is started afresh")

    def _hear(self, message: Ended | tuple[int, Event | Placed]) -> None:
        if isinstance(message, Ended):
            self._lose_relay(f"the relay to Ray ended: {message.cause}")
        else:
            self._deliver(*message)

    def _deliver(self, number: int, event: Event | Placed) -> None:
        if (worker := self._workers.get(number)) is None:
            return
        if isinstance(event, Placed):
            worker.placed = True
            log.info("started a worker in Ray", node=event.node, node_pid=event.pid)
            return
        if isinstance(event, Ended):
            del self._workers[number]
        worker.on_event(event)

    def _lose_relay(self, cause: str) -> None:
        self.relay, numbers = None, list(self._workers)

        def end_its_workers() -> None:
            for number in numbers:
                self._deliver(number, Ended(cause))

        self._loop.hand_over(end_its_workers)  # Not from within the pool's own call to `kill`.
