"""Moves the write-ahead log into the database, on a thread of its own.

SQLite would do it inside about one commit in a hundred, and so delay that frame's verdict.
"""

import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path

_EVERY_S = 0.5


class Checkpointer:
    def __init__(self, path: Path) -> None:
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(path,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _run(self, path: Path) -> None:
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            while not self._stop.wait(_EVERY_S):
                # The log starts over only once all of it is moved, and commits come meanwhile.
                for _ in range(2):
                    with suppress(sqlite3.Error):  # A commit will meet the same fault, and tell.
                        database.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
