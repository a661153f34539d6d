"""Keeps a second engine off a home."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from linelens.base.errors import LinelensError
from linelens.config.service import Service


def is_in_use(home: Path) -> bool:
    """Whether an engine runs on it. Nothing is written there."""
    if not home.is_dir():
        return False
    folder = os.open(home, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(folder)
    return False


class HomeLock(Service):
    """It locks the folder itself, since a lock file can be deleted while it is held."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._file = FileLock(home / "engine.lock", timeout=0.5)  # All that 0.1.0 looks at.
        self._folder = -1
        self._claim()

    def tick(self, now: float) -> None:
        """Raises if the home was removed or replaced, and another engine has the new one."""
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(self._folder), self._home.stat()):
                return
        self.close()
        self._claim()

    def close(self) -> None:
        if self._folder >= 0:
            os.close(self._folder)
        self._folder = -1
        self._file.release()

    def _claim(self) -> None:
        self._home.mkdir(parents=True, exist_ok=True)
        try:
            self._file.acquire()
            self._folder = os.open(self._home, os.O_RDONLY)
            fcntl.flock(self._folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (Timeout, BlockingIOError):
            self.close()
            problem = f"another engine is running on {self._home}; give each its own LINELENS_HOME"
            raise LinelensError(problem) from None
