"""`[console]`."""

from pydantic import (
    BaseModel,
)


class ConsoleConfig(BaseModel):
    listen: str = "127.0.0.1:8080"
