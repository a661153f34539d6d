"""`[workers]`."""

import os

from pydantic import (
    BaseModel,
    Field,
)


def _default_workers() -> int:
    """Two at least, so that one serves while another restarts."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(max(cores or 0, 2), 4)


class WorkersConfig(BaseModel):
    count: int = Field(default_factory=_default_workers, ge=1, le=256)
