"""`[workers]`."""

import os
import re

from pydantic import BaseModel, Field, StrictBool, field_validator


def _default_workers() -> int:
    """Two at least, so that one serves while another restarts."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(max(cores or 0, 2), 4)


class WorkersConfig(BaseModel):
    count: int = Field(default_factory=_default_workers, ge=1, le=256)
    ray: str | None = None
    trusted_network: StrictBool = False

    @field_validator("ray")
    @classmethod
    def _names_a_running_cluster(cls, address: str | None) -> str | None:
        if address is not None and not re.fullmatch(r"auto|[^/\s]+:\d{1,5}", address):
            raise ValueError(
                'give HOST:PORT of the cluster\'s head, or "auto"; '
                "this machine joins it first, with `ray start --address`"
            )
        return address
