"""A worker process: inspects on its main thread, and loads models on another meanwhile."""

import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from linelens.base.errors import describe
from linelens.base.idle_cores import CoreTable, cores
from linelens.base.processes.channel import serve_parent
from linelens.base.tuning import give_memory_back, tune_for_frames
from linelens.inspection.jobs import Job
from linelens.inspection.pipeline import Pipeline
from linelens.inspection.steps import Step
from linelens.inspection.verdicts import WrittenAnswer, write_answer
from linelens.plugin.discovery import Plugins
from linelens.workers.memory import Gauge, yield_to_the_engine
from linelens.workers.protocol import Event, Inspect, Inspected, Load, Loaded, Request, Unload


class Connection(Protocol):
    def send(self, event: Event, /) -> object: ...

    def receive(self) -> Request: ...


class Server:
    def __init__(self, channel: Connection) -> None:
        self._channel = channel
        self._sending = threading.Lock()
        self._pipeline = Pipeline(Plugins().inspector)
        self._loader = ThreadPoolExecutor(1)
        self._plans: dict[int, Sequence[Step]] = {}
        self._unused: set[int] = set()
        self._gauge = Gauge()

    def serve(self) -> None:
        tune_for_frames()
        yield_to_the_engine()
        while True:
            answer = self._handle(self._channel.receive())
            if swollen := self._gauge.look():
                self._send(swollen)  # First, or the answer would earn it another batch.
            if answer:
                self._send(answer)  # Its frames' memory is free again by now.

    def _handle(self, request: Request) -> Event | None:
        match request:
            case Inspect(plan, _) if plan in self._unused:
                self._unused.discard(plan)
                with self._gauge.charging(plan):
                    return self._handle(request)
            case Inspect(plan, jobs):
                began = time.monotonic()
                with cores:
                    answers = run_and_write(self._pipeline, self._plans[plan], jobs)
                return Inspected(answers, time.monotonic() - began)
            case Load(plan, steps):
                self._loader.submit(self._load, plan, steps)
            case Unload(plan):
                self._loader.submit(self._unload, plan)
        return None

    def _load(self, plan: int, steps: Sequence[Step]) -> None:
        for step in steps:
            try:
                with self._gauge.charging(plan):
                    self._pipeline.load(step)
            except BaseException as error:  # Even `sys.exit`: the executor would swallow it.
                self._unload(plan)
                model = f" ({step.model_ref})" if step.model else ""
                self._send(Loaded(plan, f"{step.name}{model}: {describe(error)}"))
                return
        self._plans[plan] = steps
        self._unused.add(plan)
        self._send(Loaded(plan, None))

    def _unload(self, plan: int) -> None:
        self._plans.pop(plan, None)
        self._unused.discard(plan)
        self._gauge.forget(plan)
        if self._pipeline.keep_only([step for steps in self._plans.values() for step in steps]):
            give_memory_back()

    def _send(self, event: Event) -> None:
        with self._sending:
            self._channel.send(event)


def run_and_write(
    pipeline: Pipeline, steps: Sequence[Step], jobs: Sequence[Job]
) -> list[list[WrittenAnswer]]:
    return [list(map(write_answer, answers)) for answers in pipeline.run(steps, jobs)]


if __name__ == "__main__":
    cores.table = CoreTable(int(sys.argv[-1]))
    serve_parent(lambda channel: Server(channel).serve())
