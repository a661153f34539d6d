"""The review queue, and which desk has which of its frames."""

import sqlite3
import threading
import time
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

_HOLD_S = 15


class Waiting(BaseModel, extra="forbid"):
    station: str | None = None
    first: Literal["oldest", "newest"] = "oldest"
    fails: bool = Field(False, description="Also the fails that nobody has decided on.")

    def count(self, database: sqlite3.Connection) -> int:
        return int(database.execute(f"SELECT count(*) {self._among}", dict(self)).fetchone()[0])

    def rows(self, database: sqlite3.Connection, most: int) -> list[int]:
        order = f"ORDER BY row {'DESC' if self.first == 'newest' else ''} LIMIT {most}"
        return [row for (row,) in database.execute(f"SELECT row {self._among} {order}", dict(self))]

    def has(self, database: sqlite3.Connection, row: int) -> bool:
        query = f"SELECT 1 {self._among} AND row = :wanted"
        return database.execute(query, {**dict(self), "wanted": row}).fetchone() is not None

    @property
    def _among(self) -> str:
        station = " AND station = :station" if self.station else ""
        return f"FROM waiting WHERE failed IN (0, {int(self.fails)}){station}"


class _Hold(NamedTuple):
    desk: str
    until: float
    firm: bool
    """If not, a desk that has nothing else to do may take the frame."""


class Desks:
    """A desk holds the frame that it shows, and loosely the next, whose pictures it fetches."""

    def __init__(self) -> None:
        self.turn = threading.Lock()
        """Take it before reading the queue, or a frame just decided could be handed out."""
        self._holds: dict[int, _Hold] = {}

    def __len__(self) -> int:
        return len(self._holds)

    def take(
        self,
        desk: str,
        wanted: int | None,
        rows: Sequence[int],
        skipped: Collection[int],
        idle: bool,
    ) -> tuple[int | None, int | None]:
        """The `wanted` frame, or else the first of `rows` that is to be had; and the one after."""
        self.leave(desk)
        free = [row for row in rows if row not in self._holds]
        choices = sorted([*free, *rows], key=lambda row: row in skipped)
        row = next((it for it in (wanted, *choices) if it and self.keep(desk, it, idle)), None)
        if after := next((each for each in free if each != row and each not in skipped), None):
            self._holds[after] = _Hold(desk, time.monotonic() + _HOLD_S, firm=False)
        return row, after

    def keep(self, desk: str, row: int, idle: bool) -> bool:
        """Renews a desk's holds. False if another desk has this frame."""
        now, held = time.monotonic(), self._holds.get(row)
        if held and held.desk != desk and held.until > now and (held.firm or idle):
            return False
        own = {n: it for n, it in self._holds.items() if it.desk == desk}
        self._holds |= {n: it._replace(until=now + _HOLD_S) for n, it in own.items()}
        self._holds[row] = _Hold(desk, now + _HOLD_S, firm=not idle)
        return True

    def leave(self, desk: str) -> None:
        now = time.monotonic()
        self._holds = {n: it for n, it in self._holds.items() if it.desk != desk and it.until > now}
