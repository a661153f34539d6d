"""`[kept]`."""

from pydantic import (
    BaseModel,
)


class KeptConfig(BaseModel):
    pass
