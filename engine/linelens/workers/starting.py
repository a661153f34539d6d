"""Chooses where workers run."""

from collections.abc import Callable
from functools import partial

from linelens.base.idle_cores import CoreTable
from linelens.base.log import log
from linelens.base.loop import Loop
from linelens.base.processes.process import ChildProcess
from linelens.config.workers import WorkersConfig
from linelens.workers.protocol import Event, StartWorker
from linelens.workers.ray.cluster import Cluster


def worker_starter(config: WorkersConfig, loop: Loop) -> StartWorker:
    if config.ray:
        return Cluster(config.ray, config.trusted_network, loop).start_worker
    return partial(_LocalWorker, loop, CoreTable())


class _LocalWorker(ChildProcess):
    def __init__(self, loop: Loop, table: CoreTable, on_event: Callable[[Event], None]) -> None:
        super().__init__(loop, "linelens.workers.serve", on_event, [table.descriptor])
        self._table = table
        table.replace(0, self.pid)
        log.info("started a worker", pid=self.pid)

    def _end(self, wait_s: float) -> int | None:
        status = super()._end(wait_s)
        self._table.replace(self.pid, 0)
        return status
