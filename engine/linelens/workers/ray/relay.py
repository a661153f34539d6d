"""A child of the engine that is Ray's driver: it passes requests to actors, and events back."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

import ray

from linelens.child import ONE_THREAD
from linelens.errors import LinelensError, describe
from linelens.log import configure_logging, log
from linelens.onnx import DEVICE_VARIABLE
from linelens.steps import Step
from linelens.workers.channel import Channel, serve_parent
from linelens.workers.protocol import Ended, Inspect, Load, Loaded, Request
from linelens.workers.ray.actor import Actor
from linelens.workers.ray.bundles import pack
from linelens.workers.ray.messages import Dismiss, Hire

_WORKERS_PER_GPU = 4
_PATIENCE_S = 30


class _Link:
    """To one actor. Whatever waits does so on its own threads, so a dead node holds up no other."""

    def __init__(self, hire: Hire, tell_engine: Callable[[object], None]) -> None:
        self._tell_engine = tell_engine
        self._ending = threading.Lock()
        self._in_turn = ThreadPoolExecutor(1)
        self._actor: Any = ray.remote(
            num_cpus=1,
            num_gpus=1 / _WORKERS_PER_GPU if hire.device == "cuda" else 0,
            scheduling_strategy="SPREAD",
            runtime_env={"env_vars": ONE_THREAD | {DEVICE_VARIABLE: hire.device}},
            concurrency_groups={"events": 1, "bundles": 1},
        )(Actor).remote()
        threading.Thread(target=self._or_end, args=[self._listen], daemon=True).start()

    def send(self, request: Request) -> None:
        if isinstance(request, Inspect):  # It must not wait for a model to travel.
            self._actor.tell.remote(request)
        else:
            self._in_turn.submit(self._or_end, partial(self._send_with_models, request))

    def end(self, cause: str) -> None:
        if self._ending.acquire(blocking=False):
            self._tell_engine(Ended(cause))
            threading.Thread(target=ray.kill, args=[self._actor], daemon=True).start()

    def _listen(self) -> None:
        place = self._actor.place.remote()
        while not ray.wait([place], timeout=_PATIENCE_S)[0]:
            log.warning("a worker is waiting for a free CPU or GPU in Ray")
        placed = ray.get(place)
        if placed.version != (own := version("linelens")):
            raise LinelensError(f"{placed.node} has linelens {placed.version}, not {own}")
        self._tell_engine(placed)
        while True:
            self._tell_engine(ray.get(self._actor.hear.remote()))

    def _send_with_models(self, request: Request) -> None:
        if isinstance(request, Load):
            try:
                request = request._replace(steps=[self._at_node(step) for step in request.steps])
            except LinelensError as error:
                self._tell_engine(Loaded(request.plan, str(error)))
                return
        ray.get(self._actor.tell.remote(request))

    def _at_node(self, step: Step) -> Step:
        if step.model is None:
            return step
        sha256 = step.model.ref.sha256
        if not (folder := ray.get(self._actor.find_bundle.remote(sha256))):
            try:
                files = pack(step.model.open())
            except LinelensError as error:
                raise error.under(f"{step.name} ({step.model.ref}): ") from None
            folder = ray.get(self._actor.keep_bundle.remote(sha256, files))
        return replace(step, model=replace(step.model, folder=folder))

    def _or_end(self, work: Callable[[], None]) -> None:
        try:
            work()
        except ray.exceptions.RayError as error:
            if not self._ending.locked():  # Ray's account is too long for a verdict.
                log.warning("Ray reports on a worker", report=describe(error))
            self.end(f"Ray's {type(error).__name__}")
        except Exception as error:
            self.end(describe(error))


def relay(channel: Channel) -> None:
    configure_logging()
    links: dict[int, _Link] = {}
    sending = threading.Lock()

    def tell_engine(number: int, event: object) -> None:
        if isinstance(event, Ended):
            links.pop(number, None)
        with sending, suppress(ConnectionError):
            channel.send((number, event))

    def pass_on(number: int, message: Hire | Dismiss | Request) -> None:
        if isinstance(message, Hire):
            _connect(message.address)
            links[number] = _Link(message, partial(tell_engine, number))
        elif (link := links.get(number)) is None:
            return
        elif isinstance(message, Dismiss):
            link.end("dismissed")
        else:
            link.send(message)

    while True:
        pass_on(*channel.receive())


def _connect(address: str) -> None:
    if ray.is_initialized():
        return
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        # Not on the main thread, where Ray would take over SIGTERM: the engine needs its workers
        # in order to finish what it accepted.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(ray.init, address, logging_level="error").result()
    except Exception as error:
        log.error("cannot connect to Ray", address=address, cause=describe(error))
        raise EOFError from None


if __name__ == "__main__":
    serve_parent(relay)
