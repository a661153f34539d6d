"""What every benchmark shares."""

import sys
from pathlib import Path
from typing import NamedTuple

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
LINELENS = str(Path(sys.executable).parent / "linelens")


class Row(NamedTuple):
    what: str
    measured: str
    target: str = ""
    met: bool | None = None
    """None where there is no target, or nothing could be measured."""

    def __str__(self) -> str:
        mark = {True: "met", False: "MISSED", None: ""}[self.met]
        return f"| {self.what} | {self.measured} | {self.target} | {mark} |"
