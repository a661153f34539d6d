"""Moves the write-ahead log into the database, and watches the file, on a thread of its own.

SQLite would do the first inside about one commit in a hundred, and so delay that frame's verdict.
"""

import sqlite3
import threading
from contextlib import closing

from linelens.journal.damage import Connection, Damage, is_damage, reported

_EVERY_S = 0.5


class Checkpointer:
    def __init__(self, journal: Connection) -> None:
        self.damage: str | None = None
        self._journal = journal
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _run(self) -> None:
        while not (self._stop.wait(_EVERY_S) or self.damage):
            try:
                self._checkpoint()
            except (sqlite3.Error, UnicodeDecodeError) as error:
                if is_damage(error):  # A commit will meet any other fault, and tell.
                    self.damage = str(error)

    def _checkpoint(self) -> None:
        """On a new connection, which sees the file as the next start would. The engine's own
        would go on writing to one that nobody can open."""
        if self._journal.replaced:
            raise Damage("the file was removed or replaced")
        if self._journal.lost_its_log:  # The engine's own connection mends that.
            return
        if cause := reported(self._journal):
            raise Damage(cause)
        path = self._journal.path
        with (
            closing(Connection(path, False)) as database,
            closing(Connection(path, False)) as reader,
        ):
            if database.execute("PRAGMA user_version").fetchone() == (0,):
                raise Damage("the file was emptied")
            # The log starts over only once all of it is moved, and commits come meanwhile.
            for _ in range(2):
                checkpoint(database, reader)


def checkpoint(database: sqlite3.Connection, reader: sqlite3.Connection) -> None:
    """Before 3.51.3, SQLite can lose commits if one starts the log over as a checkpoint begins.

    See "The WAL-Reset Bug" in sqlite.org/wal.html. An open read rules that out. Either it uses the
    log, which then cannot start over; or it does not, and then the checkpoint may move nothing.
    """
    with reader:
        reader.execute("BEGIN")
        reader.execute("PRAGMA user_version").fetchall()
        database.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
