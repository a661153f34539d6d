"""Copies of the journal, and how far the numbers in one have got."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from pydantic import BaseModel

from linelens.base.errors import LinelensError
from linelens.journal.counters import FIRST_N, FIRST_REVISION, LIVE_N, NOTICES, OBSERVED_N
from linelens.journal.damage import Connection
from linelens.journal.opening import FILE_NAME, connect, format_of
from linelens.journal.recovery.snapshot import StateSnapshot

_HOUR_S = 3600


class Reach(BaseModel):
    """The highest numbers that a home is known to have given out."""

    n: int = 0
    row: int = 0
    notice: int = 0
    revision: int = 0
    at: float = 0
    """When it last decided a frame."""
    per_second: float = 0
    """Its frames, in the hour before that."""
    state: dict[str, str] = {}
    """What its snapshot remembers, such as each station's recipe."""

    def joined(self, other: "Reach") -> "Reach":
        highest = {key: max(it, getattr(other, key)) for key, it in self if key != "state"}
        return Reach(**highest, state=self.state | other.state)


def copy_journal(home: Path, target: Path, running: bool) -> bool:
    """As it stood after one commit, while an engine goes on writing. False if there is none."""
    if (source := connect(home, writing=False)) is None:
        return False
    try:
        with closing(source), closing(Connection(target, create=True)) as copy:
            copy.execute("PRAGMA synchronous = OFF")
            source.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
            if running:  # That engine decides them, and they must not get a second result.
                copy.execute("DELETE FROM accepted")
    except sqlite3.Error as error:
        raise LinelensError(f"cannot copy the journal {home / FILE_NAME}: {error}") from None
    check_journal(target)
    return True


def check_journal(path: Path) -> None:
    try:
        with closing(Connection(path, create=False)) as database:
            if not format_of(database):
                raise sqlite3.DatabaseError("it is empty")
            if (found := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(found)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise LinelensError(f"the journal is damaged: {error}") from None


def reach_of(home: Path) -> Reach:
    """From whatever can still be read there."""
    saved = StateSnapshot(home).saved
    found = Reach(row=saved.newest, state=saved.state) if saved else Reach()
    counters = list(saved.counters.items()) if saved else []
    with suppress(LinelensError, sqlite3.Error, UnicodeDecodeError):
        if database := connect(home, writing=False):
            with closing(database):
                counters += database.execute("SELECT * FROM counters")
                found = found.joined(_from_tables(database))
    for name, value in counters:
        if name.startswith((LIVE_N, OBSERVED_N, FIRST_N)):
            found.n = max(found.n, value)
        elif name.endswith(NOTICES):
            found.notice = max(found.notice, value)
        elif name == FIRST_REVISION:
            found.revision = max(found.revision, value)
    return found


def _from_tables(database: Connection) -> Reach:
    def one(query: str, *values: object) -> float:
        return (database.execute(query, values).fetchone() or [0])[0] or 0

    at = one("SELECT decided_at FROM results ORDER BY id DESC LIMIT 1")
    lately = "SELECT count(DISTINCT result) FROM verdicts WHERE decided_at > ?"
    return Reach(
        row=int(one("SELECT max(id) FROM results")),
        notice=int(one("SELECT max(id) FROM notices")),
        revision=int(one("SELECT max(revision) FROM boards")),
        at=at,
        per_second=one(lately, at - _HOUR_S) / _HOUR_S,
    )
