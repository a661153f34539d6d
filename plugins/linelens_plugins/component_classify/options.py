"""What `linelens train component-classify --set` takes."""

from pydantic import BaseModel, Field


class Options(BaseModel):
    epochs: int | None = Field(default=None, ge=1, description="Left out: by the set's size.")
    seed: int = Field(default=0, ge=0, lt=2**32)
    backbone: str = "mobilenetv3_large_100.ra_in1k"
    pretrained: bool = True
    size: int | None = Field(default=None, ge=32, le=1024, description="The input's longer side.")
