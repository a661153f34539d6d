"""Chooses where workers run."""

from functools import partial

from linelens.base.loop import Loop
from linelens.base.processes.process import start_worker
from linelens.config.workers import WorkersConfig
from linelens.workers.protocol import StartWorker
from linelens.workers.ray.cluster import Cluster


def worker_starter(config: WorkersConfig, loop: Loop) -> StartWorker:
    if config.ray:
        return Cluster(config.ray, config.trusted_network, loop).start_worker
    return partial(start_worker, loop)
