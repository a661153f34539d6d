"""The users that are managed while the engine runs. They are kept in the home, with hashes only."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from linelens.base.commands import InnerCommand, Refused
from linelens.base.errors import LinelensError, suggest
from linelens.base.files import write_atomically
from linelens.base.roles import Role
from linelens.config.console import ConsoleConfig, User

FILE_NAME = "users.json"
SHORTEST_PASSWORD, LONGEST_PASSWORD = 8, 1024


class Account(BaseModel):
    role: Role
    hash: str | None = Field(default=None, repr=False)
    """None for a user of the configuration, which has the password."""


_Accounts = TypeAdapter(dict[str, Account])


class SetUser(InnerCommand, frozen=True):
    """Adds a user, or changes one. The hash is kept out of the log and the journal."""

    needs = Role.ADMIN

    command: str = "set-user"
    name: User
    role: Role | None = None
    hash: str | None = Field(default=None, exclude=True, repr=False)
    new: bool = False
    """Refused if the name is taken."""


class RemoveUser(InnerCommand, frozen=True):
    needs = Role.ADMIN

    command: str = "remove-user"
    name: str


class ChangePassword(InnerCommand, frozen=True):
    """Of whoever gives it."""

    needs = Role.VIEWER

    command: str = "change-password"
    hash: str = Field(exclude=True, repr=False)


class Users:
    """Those that the configuration names are admins, unless they have been given another role."""

    def __init__(self, home: Path, configured: Collection[str]) -> None:
        self.path = home / FILE_NAME
        self.configured = frozenset(configured)

    def all(self) -> dict[str, Account]:
        return self._with_configured(self._stored())

    def perform(self, command: SetUser | RemoveUser | ChangePassword, by: str) -> str:
        """Returns what was done, for the record."""
        with self._editing() as stored:
            match command:
                case SetUser():
                    return self._set(stored, command)
                case ChangePassword():
                    return self._set(stored, SetUser(name=by, hash=command.hash))
            self._find(stored, name := command.name)
            if name in self.configured:
                raise Refused("refused", f"{name} is in the configuration; remove them there")
            del stored[name]
            return f"the user {name} was removed"

    def _set(self, stored: dict[str, Account], told: SetUser) -> str:
        name = told.name
        if told.new:
            for other in self._with_configured(stored):
                if other.casefold() == name.casefold():
                    raise Refused("conflict", f"there is a user {other} already")
            if not (told.role and told.hash and name.isprintable()):
                raise Refused("bad-request", "a new user needs a plain name, a role and a password")
            stored[name] = Account(role=told.role, hash=told.hash)
            return f"the user {name} was added as {told.role}"
        old = self._find(stored, name)
        if told.hash and name in self.configured:
            raise Refused("refused", f"the password of {name} is set by the configuration")
        stored[name] = Account(role=told.role or old.role, hash=told.hash or old.hash)
        news = [f"the role {told.role}"] * bool(told.role) + ["a new password"] * bool(told.hash)
        if not news:
            raise Refused("bad-request", "give a role or a password")
        return f"the user {name} has {' and '.join(news)}"

    def _find(self, stored: dict[str, Account], name: str) -> Account:
        if name not in (known := self._with_configured(stored)):
            raise Refused("not-found", f"there is no user {name!r}; {suggest(name, known)}")
        return known[name]

    def _with_configured(self, stored: dict[str, Account]) -> dict[str, Account]:
        accounts = {name: it for name, it in stored.items() if it.hash}
        for name in self.configured:
            accounts[name] = Account(role=stored[name].role if name in stored else Role.ADMIN)
        return accounts

    def _stored(self) -> dict[str, Account]:
        try:
            return _Accounts.validate_json(self.path.read_bytes())
        except FileNotFoundError:
            return {}
        except (OSError, ValidationError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is damaged"
            then = "put it back from a backup, or delete it and add the users again"
            raise LinelensError(f"cannot read {self.path}: {cause}; {then}") from None

    @contextmanager
    def _editing(self) -> Iterator[dict[str, Account]]:
        from filelock import FileLock

        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path.with_suffix(".lock")):
            yield (stored := self._stored())
            if not any(it.role is Role.ADMIN for it in self._with_configured(stored).values()):
                raise Refused("last-admin", "there must be an admin, so make someone one first")
            write_atomically(self.path, _Accounts.dump_json(stored, indent=2))


def hash_password(password: str) -> str:
    """It takes a tenth of a second, on purpose."""
    from argon2 import PasswordHasher

    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        limits = f"{SHORTEST_PASSWORD} to {LONGEST_PASSWORD}"
        raise Refused("bad-request", f"a password needs {limits} characters")
    return PasswordHasher().hash(password.encode(errors="surrogatepass"))


def check_reach(console: ConsoleConfig, home: Path) -> None:
    """Raises if other machines could use the console with no login."""
    if console.enabled and console.must_be_locked and not Users(home, console.users).all():
        raise LinelensError(
            f"console: {console.listen} can be reached from other machines, and anyone there could "
            "accept a bad board. Either give it a login, with `linelens users add NAME --role "
            'admin` or as in users.anna = { env = "PASSWORD" }, or set `trusted_network = true` '
            "if only trusted people are on that network"
        )
