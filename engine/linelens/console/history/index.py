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
from linelens.journal import damage
from linelens.journal.reads import Reader, open_reader

_FILE_NAME = "console.sqlite"
_EVERY_S, _BETWEEN_BATCHES_S = 1, 0.01


class Index:
    def __init__(self, home: Path) -> None:
        self.behind = False
        """The journal holds frames that it has yet to take in, or that it cannot."""
        self._home = home
        self._path = home / _FILE_NAME
        self._lock = threading.Lock()
        self._database: damage.Connection | None = None

    def start(self) -> None:
        threading.Thread(target=self._follow, daemon=True).start()

    @contextmanager
    def reading(self, fresh: bool = True) -> Iterator[sqlite3.Connection]:
        """One state of the index. It waits, so call it on a thread."""
        if self._is_lost() or (fresh and not self.behind):
            self.refresh()
        try:
            with closing(damage.Connection(self._path, create=False)) as database:
                database.execute("BEGIN")
                yield database
        except sqlite3.Error as error:
            with self._lock:
                self._mend(error)
            raise

    @contextmanager
    def with_journal(self, fresh: bool = True) -> Iterator[tuple[sqlite3.Connection, Reader]]:
        with self.reading(fresh) as database, closing(open_reader(self._home)) as journal:
            yield database, journal

    def _follow(self) -> None:
        while True:
            time.sleep(_BETWEEN_BATCHES_S if self.refresh() else _EVERY_S)

    def refresh(self) -> bool:
        """Takes in a batch, and returns whether more is to be done at once."""
        with self._lock:
            try:
                if self._database and self._is_lost():
                    self._discard()
                with closing(open_reader(self._home)) as journal:
                    database = self._database = self._database or self._open(journal)
                    with database:
                        database.execute("BEGIN")
                        self.behind = indexing.take_news(database, journal)
                return self.behind
            except (sqlite3.Error, OSError, LinelensError, ValueError) as error:
                self.behind = True
                _warn(error)
                self._mend(error)
                return False

    def _is_lost(self) -> bool:
        database = self._database
        beside = (Path(f"{self._path}{suffix}") for suffix in ("-wal", "-shm"))
        return database is None or database.replaced or not all(map(Path.exists, beside))

    def _mend(self, error: Exception) -> None:
        """The damage may be the journal's, which its reader has reported to the engine."""
        if damage.is_damage(error):
            with suppress(sqlite3.Error), closing(damage.Connection(self._path, False)) as database:
                if database.execute("PRAGMA quick_check").fetchone() == ("ok",):
                    return
            self._discard()

    def _open(self, journal: Reader) -> damage.Connection:
        fits = False
        with suppress(sqlite3.Error), closing(damage.Connection(self._path, False)) as database:
            fits = indexing.fits(database, journal)
        if not fits:
            self._discard()
        database = damage.Connection(self._path, create=True)
        database.executescript(f"PRAGMA synchronous = NORMAL; {'' if fits else indexing.TABLES}")
        return database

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
