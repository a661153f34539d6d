"""`[workers]`."""

import re

from pydantic import BaseModel, Field, StrictBool, field_validator

from linelens.base.tuning import usable_cores


def _default_workers() -> int:
    """Two at least, so that one serves while another restarts."""
    return min(max(usable_cores(), 2), 4)


class WorkersConfig(BaseModel):
    count: int = Field(default_factory=_default_workers, ge=1, le=256)
    """How many workers the stations share. By default, the number of cores, from 2 to 4."""
    ray: str | None = None
    """Run them on a Ray cluster: `HOST:PORT` of its head, or `auto`. A `ray://` address does not
    work."""
    trusted_network: StrictBool = False
    """Allow a Ray head on another machine although Ray's token is turned off."""

    @field_validator("ray")
    @classmethod
    def _names_a_running_cluster(cls, address: str | None) -> str | None:
        if address is not None and not re.fullmatch(r"auto|[^/\s]+:\d{1,5}", address):
            raise ValueError(
                'give HOST:PORT of the cluster\'s head, or "auto"; '
                "this machine joins it first, with `ray start --address`"
            )
        return address
