"""Who is asking: a browser shows its session's cookie, and a program HTTP's basic credentials."""

import asyncio
import hmac
import secrets
import time
from base64 import b64decode
from collections import OrderedDict, deque
from contextlib import suppress

from starlette.requests import HTTPConnection
from starlette.responses import Response

from linelens.base.errors import LinelensError
from linelens.base.log import log
from linelens.base.named_files import file_stamp
from linelens.base.roles import Role
from linelens.config.users import Account, Users
from linelens.console.access.sessions import SESSION_S, Sessions
from linelens.console.link import Denied
from linelens.console.protocol import Start

_TRIES_OF_A_NAME, _TRIES, _TRIES_S = 10, 100, 60
_MAX_ADDRESSES = 10_000


class Login:
    def __init__(self, start: Start) -> None:
        # Browsers share cookies among a host's ports, and let no plain page replace a secure one.
        self.cookie = f"linelens-{start.port}{'-https' if start.certificate else ''}"
        self.users = Users(start.home, start.passwords)
        self.sessions = Sessions(start.home / "console-sessions.json", self._secret_of)
        self._passwords = start.passwords
        self._always = start.must_be_locked
        self._accounts: dict[str, Account] = {}
        self._stamp: object = False
        self._damage: str | None = None
        self._failures: OrderedDict[str, deque[tuple[float, int]]] = OrderedDict()
        """By address: when, and the hash of the name that was tried."""
        self._key = secrets.token_bytes()
        self._proven: dict[str, bytes] = {}
        """A quick digest of each user's right password, which a program sends with each frame."""
        self._hashing = asyncio.Lock()

    @property
    def accounts(self) -> dict[str, Account]:
        """As they are now, so that a new role or a removal holds from the next request."""
        if (stamp := file_stamp(self.users.path)) != self._stamp:
            try:
                self._accounts, self._damage = self.users.all(), None
            except LinelensError as error:
                log.error("cannot read the users", cause=str(error))
                self._damage = str(error)
                # Programs go on sending frames, but nobody gains a right by it.
                working = dict.fromkeys(self._passwords, Account(role=Role.OPERATOR))
                self._accounts = self._accounts or working
            self._stamp = stamp
        return self._accounts

    @property
    def required(self) -> bool:
        return bool(self.accounts or self._always or self._damage)

    async def user(self, connection: HTTPConnection) -> str | None:
        kind, _, credentials = connection.headers.get("authorization", "").partition(" ")
        with suppress(ValueError):
            if kind.lower() == "basic":
                user, _, password = b64decode(credentials).decode().partition(":")
                await self.check(connection, user, password)
                return user
            return self.sessions.user(connection.cookies.get(self.cookie, ""))
        return None

    async def check(self, connection: HTTPConnection, user: str, password: str) -> None:
        address = connection.client.host if connection.client else ""
        given = password.encode(errors="surrogatepass")
        self._check_tries(address, user)
        if self._is_known(user, given):
            return
        async with self._hashing:  # One at a time, so that the workers keep their cores.
            self._check_tries(address, user)
            if self._is_known(user, given) or await self._matches_hash(user, given):
                return
            failures = self._failures.setdefault(address, deque(maxlen=_TRIES))
            failures.append((time.monotonic(), hash(user)))
        if len(self._failures) > _MAX_ADDRESSES:
            self._failures.popitem(last=False)
        raise Denied("no-login", self._damage or "the name or the password is wrong")

    def begin_session(self, user: str, request: HTTPConnection, response: Response) -> None:
        self.sessions.end(request.cookies.get(self.cookie, ""))
        token, secure = self.sessions.begin(user), request.scope["scheme"] == "https"
        response.set_cookie(
            self.cookie, token, SESSION_S, secure=secure, httponly=True, samesite="strict"
        )

    def _check_tries(self, address: str, user: str) -> None:
        """By name first, or someone who mistypes would shut out the camera on the same machine."""
        since = time.monotonic() - _TRIES_S
        names = [name for at, name in self._failures.get(address, ()) if at > since]
        if len(names) == _TRIES or names.count(hash(user)) >= _TRIES_OF_A_NAME:
            raise Denied("too-many-tries", "too many wrong passwords; wait a minute")

    def _is_known(self, user: str, given: bytes) -> bool:
        if (secret := self._secret_of(user)) is None:
            return False
        if user in self._passwords:
            return hmac.compare_digest(given, secret.encode(errors="surrogatepass"))
        return hmac.compare_digest(self._digest(secret, given), self._proven.get(user, b""))

    async def _matches_hash(self, user: str, given: bytes) -> bool:
        from argon2 import PasswordHasher
        from argon2.exceptions import InvalidHashError, VerificationError

        hashes = {name: it.hash for name, it in self.accounts.items() if it.hash}
        # An unknown name takes as long as a known one.
        if not (stored := hashes.get(user) or next(iter(hashes.values()), None)):
            return False
        try:
            await asyncio.to_thread(PasswordHasher().verify, stored, given)
        except (InvalidHashError, VerificationError):
            return False
        if user in hashes:
            self._proven[user] = self._digest(stored, given)
        return self._is_known(user, given)

    def _digest(self, stored: str, given: bytes) -> bytes:
        return hmac.digest(self._key, stored.encode() + given, "sha256")

    def _secret_of(self, user: str) -> str | None:
        account = self.accounts.get(user)
        return self._passwords.get(user, account.hash) if account else None
