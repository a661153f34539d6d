"""The console's own index of the journal, so that searches cost the engine's commits nothing.

It holds nothing that the journal does not, and is built again if it is lost or does not fit.
"""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from linelens.base.errors import LinelensError
from linelens.console.history import indexing
from linelens.journal import damage, opening
from linelens.journal.reads import open_reader

_FILE_NAME = "console.sqlite"
_EVERY_S, _BETWEEN_BATCHES_S = 1, 0.01


class Index:
    def __init__(self, home: Path) -> None:
        self.behind = False
        """The journal holds frames that it has yet to take in, or that it cannot."""
        self._path = home / _FILE_NAME
        self._journal = home / opening.FILE_NAME
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None

    def start(self) -> None:
        threading.Thread(target=self._follow, daemon=True).start()

    @contextmanager
    def reading(self, fresh: bool = True) -> Iterator[sqlite3.Connection]:
        """The index, with the journal's tables beside it. It waits, so call it on a thread."""
        if self._database is None or (fresh and not self.behind):
            self.refresh()
        try:
            with closing(self._connect()) as database:
                yield database
        except sqlite3.Error as error:
            with self._lock:
                self._mend(error)
            raise

    def _follow(self) -> None:
        while True:
            time.sleep(_BETWEEN_BATCHES_S if self.refresh() else _EVERY_S)

    def refresh(self) -> bool:
        """Takes in a batch, and returns whether more is to be done at once."""
        with self._lock:
            try:
                database = self._database = self._database or self._open()
                with database, closing(open_reader(self._journal.parent)) as journal:
                    database.execute("BEGIN")  # So that all of it sees the same journal.
                    self.behind = indexing.take_news(database, journal)
                return self.behind
            except (sqlite3.Error, OSError, LinelensError) as error:
                self.behind = True
                _warn(error)
                self._mend(error)
                return False

    def _mend(self, error: Exception) -> None:
        """Damage is the journal's only if the index is sound. The engine mends the journal."""
        if not damage.is_damage(error):
            return
        with suppress(sqlite3.Error, LinelensError), closing(self._connect()) as database:
            if database.execute("PRAGMA main.quick_check").fetchone() == ("ok",):
                if journal := opening.connect(self._journal.parent, writing=False):
                    damage.report(journal, error)
                    journal.close()
                return
        self._discard()

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(
            self._path.as_uri(), uri=True, isolation_level=None, check_same_thread=False
        )
        database.execute("ATTACH ? AS journal", (f"{self._journal.as_uri()}?mode=ro",))
        return database

    def _open(self) -> sqlite3.Connection:
        with suppress(sqlite3.DatabaseError), closing(self._connect()) as database:
            if indexing.fits(database):
                return indexing.prepared(self._connect())
        self._discard()
        database = self._connect()
        database.executescript(indexing.TABLES)
        return indexing.prepared(database)

    def _discard(self) -> None:
        if self._database:
            self._database.close()
        self._database = None
        for suffix in ("", "-wal", "-shm"):
            with suppress(OSError):
                Path(f"{self._path}{suffix}").unlink()


def _warn(error: Exception) -> None:
    from linelens.base import log  # Only now: it takes a tenth of this process's start.

    log.configure_logging()
    log.warn_sparingly("the console's index falls behind", "", cause=str(error))
