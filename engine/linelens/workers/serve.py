"""A worker process: inspects on its main thread, and loads models on another meanwhile."""

import gc
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from linelens.errors import describe
from linelens.pipeline import Pipeline
from linelens.plugins import Plugins
from linelens.steps import Step
from linelens.workers.channel import Channel, serve_parent
from linelens.workers.protocol import Event, Inspect, Inspected, Load, Loaded, Unload


class Server:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._sending = threading.Lock()
        self._pipeline = Pipeline(Plugins().inspector)
        self._plans: dict[int, Sequence[Step]] = {}

    def serve(self) -> None:
        gc.freeze()  # Keeps the imported modules out of every later collection.
        loader = ThreadPoolExecutor(1)
        while True:
            match self._channel.receive():
                case Inspect(plan, jobs):
                    self._send(Inspected(self._pipeline.run(self._plans[plan], jobs)))
                case Load(plan, steps):
                    loader.submit(self._load, plan, steps)
                case Unload(plan):
                    loader.submit(self._unload, plan)

    def _load(self, plan: int, steps: Sequence[Step]) -> None:
        for step in steps:
            try:
                self._pipeline.load(step)
            except BaseException as error:  # Even `sys.exit`: the executor would swallow it.
                self._unload(plan)
                model = f" ({step.model_ref})" if step.model else ""
                self._send(Loaded(plan, f"{step.name}{model}: {describe(error)}"))
                return
        self._plans[plan] = steps
        self._send(Loaded(plan, None))

    def _unload(self, plan: int) -> None:
        self._plans.pop(plan, None)
        self._pipeline.keep_only([step for steps in self._plans.values() for step in steps])

    def _send(self, event: Event) -> None:
        with self._sending:
            self._channel.send(event)


if __name__ == "__main__":
    serve_parent(lambda channel: Server(channel).serve())
