"""Replaces a damaged journal on a thread, so that the loop goes on answering frames."""

import sqlite3
import threading

from linelens.base.errors import LinelensError
from linelens.base.log import warn_sparingly
from linelens.journal.checkpoints import Checkpointer
from linelens.journal.damage import Connection
from linelens.journal.opening import prepare_for_writing
from linelens.journal.recovery.rebuilding import finish_replacing, replace_damaged

_RETRY_S = 5


class Recovery:
    """The damaged connection and its checkpointer are its own from now on."""

    def __init__(self, old: Connection, checkpointer: Checkpointer) -> None:
        self.done: tuple[Connection, str] | None = None
        """The new journal, and the name of the damaged one."""
        self.failure: str | None = None
        self._stop = threading.Event()
        threading.Thread(target=self._run, args=(old, checkpointer), daemon=True).start()

    def close(self) -> None:
        """It is not waited for: the next start does what is left."""
        self._stop.set()

    def _run(self, old: Connection, checkpointer: Checkpointer) -> None:
        checkpointer.close()
        kept = None
        while True:
            try:
                finish_replacing(old.path.parent)
                kept = kept or replace_damaged(old)
                old.close()
                prepare_for_writing(new := Connection(old.path, create=False))
                self.done = new, kept
                return
            except (sqlite3.Error, OSError, LinelensError) as error:
                self.failure = str(error)
                warn_sparingly("cannot replace the damaged journal yet", "", cause=self.failure)
            if self._stop.wait(_RETRY_S):
                return
