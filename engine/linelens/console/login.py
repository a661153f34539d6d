"""Who is asking: a browser shows a signed cookie, and a program HTTP's basic credentials."""

import hmac
import os
import time
from base64 import b64decode
from collections import OrderedDict, deque
from contextlib import suppress
from pathlib import Path

from starlette.requests import HTTPConnection

from linelens.console.link import Denied
from linelens.console.protocol import Start

SESSION_S = 14 * 24 * 3600
_KEY_BYTES = 32
_TRIES, _TRIES_S = 10, 60
_MAX_ADDRESSES = 10_000


class Login:
    def __init__(self, start: Start) -> None:
        # Browsers share cookies among the ports of a host.
        self.cookie = f"linelens-{start.port}"
        self._passwords = start.passwords
        self._key = _key(start.home / "console-sessions.secret")
        self._failures: OrderedDict[str, deque[float]] = OrderedDict()

    def user(self, connection: HTTPConnection) -> str | None:
        kind, _, credentials = connection.headers.get("authorization", "").partition(" ")
        with suppress(ValueError):
            if kind.lower() == "basic":
                user, _, password = b64decode(credentials).decode().partition(":")
                self.check(connection, user, password)
                return user
            token = connection.cookies.get(self.cookie, "")
            name, until, _ = token.split(".")
            user = bytes.fromhex(name).decode()
            current = user in self._passwords and int(until) > time.time()
            if current and _same(token, self._token(user, int(until))):
                return user
        return None

    def check(self, connection: HTTPConnection, user: str, password: str) -> None:
        address = connection.client.host if connection.client else ""
        failures = self._failures.get(address, deque(maxlen=_TRIES))
        if len(failures) == _TRIES and time.monotonic() - failures[0] < _TRIES_S:
            raise Denied("too-many-tries", "too many wrong passwords; wait a minute")
        if not _same(password, self._passwords.get(user, "")) or user not in self._passwords:
            failures.append(time.monotonic())
            self._failures[address] = failures
            if len(self._failures) > _MAX_ADDRESSES:
                self._failures.popitem(last=False)
            raise Denied("no-login", "the name or the password is wrong")

    def session(self, user: str) -> str:
        return self._token(user, int(time.time()) + SESSION_S)

    def _token(self, user: str, until: int) -> str:
        """The password is signed too, so that a new one ends the user's sessions."""
        claim = f"{user.encode().hex()}.{until}"
        signature = hmac.digest(self._key, f"{claim}.{self._passwords[user]}".encode(), "sha256")
        return f"{claim}.{signature.hex()}"


def _same(given: str, true: str) -> bool:
    return hmac.compare_digest(*(each.encode(errors="surrogatepass") for each in (given, true)))


def _key(path: Path) -> bytes:
    """Kept where it can be, so that a restart does not log out the screens on the wall."""
    with suppress(OSError):
        if len(key := path.read_bytes()) == _KEY_BYTES:
            return key
    key = os.urandom(_KEY_BYTES)
    with suppress(OSError):
        path.touch(0o600)
        path.write_bytes(key)
    return key
