"""What a model knows about each of its classes."""

import re
from typing import Literal

from pydantic import BaseModel, Field

Role = Literal["fitted", "loose", "empty", "board"]

_BOARD_NAMES = ("board", "pcb", "pcba", "circuitboard")


def plain(name: str) -> str:
    """A name or a value without what varies in its spelling: `100 µF` is `100uf`."""
    return re.sub(r"[\s_-]", "", name.casefold()).replace("\N{GREEK SMALL LETTER MU}", "u")


class PartClass(BaseModel):
    """A COCO category may state `role`, `values` and `polarised`; training finds the rest."""

    name: str
    role: Role = Field(
        default_factory=lambda fields: (
            "board" if plain(fields.get("name", "")) in _BOARD_NAMES else "fitted"
        )
    )
    values: list[str] = Field(default=[], description="What a placement file calls this part.")
    polarised: bool = True
    turned: bool = Field(default=False, description="Whether its rotation was learnt.")
    large: bool = Field(default=False, description="Whether it is looked for in the overview.")
    side: float = Field(default=0, description="Its longer side in working pixels, if steady.")


def is_good(folder: str) -> bool:
    """Whether a folder's name says that it holds good boards."""
    return plain(folder) in ("good", "ok", "pass", "normal", "golden")
