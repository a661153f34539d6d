"""`[journal]`."""

from pydantic import BaseModel

from linelens.config.values import Positive


class JournalConfig(BaseModel):
    repeat_window_s: Positive = 3600
    """For how long a frame or command that is sent again gets its first answer."""
    keep_days: Positive = 400
    """Older results are deleted."""
    budget_mb: Positive = 10_000
    """The oldest results are deleted when the journal is larger than this."""
