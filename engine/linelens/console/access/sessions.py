"""Who is logged in. The server keeps the list, so that logging out ends a session for good."""

import hmac
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

SESSION_S = 14 * 24 * 3600
_MOST = 1000


class _Session(NamedTuple):
    user: str
    until: float
    proof: str
    """Of the password that it began with, so that a new one ends the user's sessions."""


_Stored = TypeAdapter(dict[str, _Session])


class Sessions:
    """They outlast a restart, or the screens on the wall would be logged out."""

    def __init__(self, path: Path, secret_of: Callable[[str], str | None]) -> None:
        """`secret_of` gives a user's password or its hash, and None if there is no such user."""
        self._path, self._secret_of = path, secret_of
        self._open: dict[str, _Session] = {}
        """By the hash of the cookie, so that the file lets nobody in."""
        with suppress(OSError, ValueError):
            self._open = _Stored.validate_json(path.read_bytes())

    def begin(self, user: str) -> str:
        token, now = secrets.token_urlsafe(), time.time()
        current = [each for each in self._open.items() if each[1].until > now]
        self._open = dict(current[1 - _MOST :])
        self._open[_key(token)] = _Session(user, now + SESSION_S, self._proof(token, user))
        self._save()
        return token

    def user(self, token: str) -> str | None:
        found = self._open.get(_key(token))
        if found is None or found.until < time.time() or not self._secret_of(found.user):
            return None
        return found.user if found.proof == self._proof(token, found.user) else None

    def end(self, token: str) -> None:
        if self._open.pop(_key(token), None):
            self._save()

    def _proof(self, token: str, user: str) -> str:
        return hmac.digest(token.encode(), (self._secret_of(user) or "").encode(), "sha256").hex()

    def _save(self) -> None:
        try:
            self._path.touch(0o600)
            self._path.write_bytes(_Stored.dump_json(self._open))
        except OSError:  # An older list would bring an ended session back.
            with suppress(OSError):
                self._path.unlink()


def _key(token: str) -> str:
    return sha256(token.encode()).hexdigest()
