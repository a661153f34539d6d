"""A place for one worker, which is filled again when its worker ends."""

import math
from dataclasses import dataclass, field
from typing import Any

from linelens.inspection.plans import Plan
from linelens.workers.protocol import Worker
from linelens.workers.queue import Queue

_PLACING_S = 10


@dataclass(eq=False)
class WorkerSlot:
    worker: Worker | None = None
    started_tick: float = -math.inf
    loaded: set[int] = field(default_factory=set)
    failed_until: dict[int, float] = field(default_factory=dict)
    loading: Plan | None = None
    batch: tuple[Queue, list[Any]] | None = None
    load_by: float = 0
    answer_by: float = 0
    successor: "WorkerSlot | None" = None
    """Its worker leaks, and serves only until this one can."""
    spent: bool = False
    """It leaks too fast to serve even that long."""

    @property
    def is_relieved(self) -> bool:
        heir = self.successor
        return heir is not None and not self.batch and (self.spent or self.loaded <= heir.loaded)

    def absent(self, now: float) -> bool:
        """A cluster has had no place for its worker for a while, so the others go on without it."""
        return bool(self.worker and not self.worker.placed and now > self.started_tick + _PLACING_S)
