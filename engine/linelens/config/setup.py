"""`[setup]`."""

from pydantic import BaseModel, Field

from linelens.config.values import FileName


class SetupConfig(BaseModel):
    folders: list[FileName] = Field(default_factory=lambda: ["/mnt", "/media", "/srv", "/data"])
    """Where the console may choose a hot folder or a recording, beside the folder that the
    configuration is in. By default, `["/mnt", "/media", "/srv", "/data"]`."""
