"""What a hot folder can be told."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from linelens_plugins.sources.hot_folder.names import check_pattern


class Settings(BaseModel):
    folder: Path
    """The folder to watch, with all folders below it."""
    pattern: Annotated[str, AfterValidator(check_pattern)] | None = None
    """What a file's name says. By default `{serial}`, or `{serial}.{view}` if the station has
    views."""
    since: datetime | None = None
    """Leave older files alone."""
    settle_ms: float = Field(default=250, ge=0, le=3_600_000)
    """How long a file must stay unchanged before it is read."""
    patience_s: float = Field(default=10, gt=0, le=86_400)
    """How long to wait for a view, or for the rest of a file, before giving an error."""
    views_within_s: float = Field(default=1, gt=0, le=86_400)
    """Where names do not tell boards apart, files that come further apart are of two boards."""
    black_edges: bool = False
    """Set this if the machine's BMP, TIFF or NPY files may really end in zeros."""
