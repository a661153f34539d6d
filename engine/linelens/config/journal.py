"""`[journal]`."""

from pydantic import BaseModel

from linelens.config.values import Positive


class JournalConfig(BaseModel):
    repeat_window_s: Positive = 3600
    keep_days: Positive = 400
    budget_mb: Positive = 10_000
