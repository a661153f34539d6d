"""Chooses where workers run."""

from collections.abc import Callable
from functools import partial

from linelens.base.log import log
from linelens.base.loop import Loop
from linelens.base.processes.process import ChildProcess
from linelens.config.workers import WorkersConfig
from linelens.workers.protocol import Event, StartWorker, Worker
from linelens.workers.ray.cluster import Cluster


def worker_starter(config: WorkersConfig, loop: Loop) -> StartWorker:
    if config.ray:
        return Cluster(config.ray, config.trusted_network, loop).start_worker
    return partial(_start_locally, loop)


def _start_locally(loop: Loop, on_event: Callable[[Event], None]) -> Worker:
    worker = ChildProcess(loop, "linelens.workers.serve", on_event)
    log.info("started a worker", pid=worker.pid)
    return worker
