"""Who is asking: a browser shows its session's cookie, and a program HTTP's basic credentials."""

import hmac
import time
from base64 import b64decode
from collections import OrderedDict, deque
from contextlib import suppress

from starlette.requests import HTTPConnection

from linelens.console.access.sessions import Sessions
from linelens.console.link import Denied
from linelens.console.protocol import Start

_TRIES, _TRIES_S = 10, 60
_MAX_ADDRESSES = 10_000


class Login:
    def __init__(self, start: Start) -> None:
        # Browsers share cookies among the ports of a host.
        self.cookie = f"linelens-{start.port}"
        self._passwords = start.passwords
        self.sessions = Sessions(start.home / "console-sessions.json", dict(start.passwords))
        self._failures: OrderedDict[str, deque[float]] = OrderedDict()

    def user(self, connection: HTTPConnection) -> str | None:
        kind, _, credentials = connection.headers.get("authorization", "").partition(" ")
        with suppress(ValueError):
            if kind.lower() == "basic":
                user, _, password = b64decode(credentials).decode().partition(":")
                self.check(connection, user, password)
                return user
            return self.sessions.user(connection.cookies.get(self.cookie, ""))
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


def _same(given: str, true: str) -> bool:
    return hmac.compare_digest(*(each.encode(errors="surrogatepass") for each in (given, true)))
