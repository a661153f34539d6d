"""The relay's end of one actor."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from typing import Any

import ray

from linelens.base.errors import LinelensError, describe
from linelens.base.log import log
from linelens.base.processes.child import ONE_THREAD
from linelens.base.processes.events import Ended
from linelens.inspection.steps import Step
from linelens.models.onnx import DEVICE_VARIABLE
from linelens.workers.protocol import Inspect, Load, Loaded, Request
from linelens.workers.ray.actor import Actor
from linelens.workers.ray.bundles import pack

_WORKERS_PER_GPU = 4
_WARN_S = 30


@cache  # Ray keeps each class that it is given for as long as the cluster runs.
def _actor_class(device: str) -> Any:
    options: dict[str, Any] = {
        "num_cpus": 1,
        "num_gpus": 1 / _WORKERS_PER_GPU if device == "cuda" else 0,
        "scheduling_strategy": "SPREAD",
        "runtime_env": {"env_vars": ONE_THREAD | {DEVICE_VARIABLE: device}},
        "concurrency_groups": {"events": 1, "bundles": 1},
    }
    return ray.remote(**options)(Actor)


class ActorLink:
    """Whatever waits does so on its own threads, so a dead node holds up no other."""

    def __init__(self, device: str, tell_engine: Callable[[object], None]) -> None:
        self.placed = False
        self._tell_engine = tell_engine
        self._ending = threading.Lock()
        self._in_turn = ThreadPoolExecutor(1)
        self._actor = _actor_class(device).remote()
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
        while not ray.wait([place], timeout=_WARN_S)[0]:
            log.warning("a worker is waiting for a free CPU or GPU in Ray")
        placed = ray.get(place)
        if placed.version != (own := version("linelens")):
            raise LinelensError(f"{placed.node} has linelens {placed.version}, not {own}")
        self.placed = True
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
