"""What a hot folder can be told."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from linelens_plugins.sources.hot_folder.names import check_pattern


class Settings(BaseModel):
    folder: Path
    pattern: Annotated[str, AfterValidator(check_pattern)] | None = None
    since: datetime | None = None
    settle_ms: float = Field(default=250, ge=0, le=3_600_000)
    patience_s: float = Field(default=10, gt=0, le=86_400)
    black_edges: bool = False
