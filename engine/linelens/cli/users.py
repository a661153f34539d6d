"""`users`: who may log in to the console."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linelens.base.roles import Role
from linelens.cli.archives import LineConfig, line_config, require_owner
from linelens.cli.learning import user
from linelens.cli.line import local_settings
from linelens.cli.output import echo_table, printable

if TYPE_CHECKING:
    from pathlib import Path

    from linelens.config.users import RemoveUser, SetUser, Users

app = typer.Typer(help="List, add, change and remove the console's users.")
Name = Annotated[str, typer.Argument(help="The name that they log in with.")]


@app.command("list")
def list_users(config: LineConfig = None) -> None:
    """Show every user's role."""
    users = _users(config)
    rows = [
        (name, account.role, "the configuration" if name in users.configured else "the home")
        for name, account in sorted(users.all().items())
    ]
    echo_table(("user", "role", "password in"), rows)


@app.command()
def add(
    name: Name,
    role: Annotated[Role, typer.Option(help="What they may do.")],
    config: LineConfig = None,
) -> None:
    """Add a user. It asks for the password, or reads it from a pipe."""
    _set(config, name=name, role=role, hash=_new_password(), new=True)


@app.command()
def role(
    name: Name,
    role: Annotated[Role, typer.Argument(help="What they may do.")],
    config: LineConfig = None,
) -> None:
    """Give a user another role."""
    _set(config, name=name, role=role)


@app.command()
def password(name: Name, config: LineConfig = None) -> None:
    """Give a user a new password, which ends their sessions."""
    _set(config, name=name, hash=_new_password())


@app.command()
def remove(name: Name, config: LineConfig = None) -> None:
    """Remove a user."""
    from linelens.config.users import RemoveUser

    _perform(config, RemoveUser(name=name))


def _users(config: Path | None) -> Users:
    from linelens.base.home import home_folder
    from linelens.config.users import Users

    path = line_config(config)
    return Users(home_folder(), local_settings(path if path.exists() else config).console.users)


def _new_password() -> str:
    from linelens.config.users import hash_password

    if sys.stdin.isatty():
        return hash_password(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return hash_password(sys.stdin.readline().rstrip("\r\n"))


def _set(config: Path | None, **fields: Any) -> None:
    from linelens.base.validation import validate
    from linelens.config.users import SetUser

    _perform(config, validate(SetUser, fields))


def _perform(config: Path | None, command: SetUser | RemoveUser) -> None:
    from linelens.base.changes import note_change

    require_owner((users := _users(config)).path.parent)
    done = users.perform(command, user())
    note_change(users.path.parent, user(), command.command, done)
    typer.echo(printable(done))
