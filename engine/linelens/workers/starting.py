"""Chooses where workers run."""

from functools import partial

from linelens.config.workers import WorkersConfig
from linelens.loop import Loop
from linelens.workers.process import start_worker
from linelens.workers.protocol import StartWorker


def worker_starter(config: WorkersConfig, loop: Loop) -> StartWorker:
    return partial(start_worker, loop)
