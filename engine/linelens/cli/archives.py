"""`backup`, `restore` and `recipes`: keeping a line, and moving a product to another."""

from __future__ import annotations

import os
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from linelens.base.errors import LinelensError
from linelens.cli.learning import announce, user
from linelens.cli.line import DEFAULT_CONFIG
from linelens.cli.options import Station
from linelens.cli.output import printable

recipes = typer.Typer(help="Export a product as one file, and import it on another line.")
LineConfig = Annotated[
    Path | None,
    typer.Option(
        "--config",
        metavar="FILE",
        help="The configuration; else ./linelens.toml, or the one that this home last ran with.",
    ),
]


def backup(
    file: Annotated[Path, typer.Argument(help="The ZIP file to write. It holds passwords.")],
    config: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The configuration; else the one this home last ran with, or ./linelens.toml.",
        ),
    ] = None,
    pictures: Annotated[bool, typer.Option(help="With the kept pictures.")] = True,
) -> None:
    """Put the home and the configuration into one file. The engine may be running."""
    from linelens.app.home_lock import is_in_use
    from linelens.archives.archive import require_replaceable
    from linelens.archives.backup import make_backup
    from linelens.base.files import replacing
    from linelens.base.home import home_folder

    home = home_folder()
    config = config or _last_config() or (DEFAULT_CONFIG if DEFAULT_CONFIG.exists() else None)
    require_replaceable(file)
    with replacing(file) as out:
        about = make_backup(out, file.parent, home, config, user(), is_in_use(home), pictures)
    announce("backup", f"a backup was written to {file.absolute()}")
    typer.echo(f"{file} has {home} and {config or 'no configuration, since none was found'}")
    for name in about.left_out:
        typer.echo(f"left out, as a secret outside the configuration's folder: {name}", err=True)


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")],
    config: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Where the configuration goes; else where this home last had it, or this folder.",
        ),
    ] = None,
    keep_config: Annotated[
        bool, typer.Option("--keep-config", help="Restore only the home.")
    ] = False,
) -> None:
    """Put a backup in the place of the home and the configuration. Stop the engine first.

    What was there is kept in the home, in a folder before-restore-DATE.
    """
    from linelens.app.home_lock import HomeLock, is_in_use
    from linelens.archives.archive import scratch
    from linelens.archives.identity import Identity
    from linelens.archives.restore import decide, finish, prepare
    from linelens.base.home import home_folder

    if is_in_use(home := home_folder()):
        raise LinelensError(f"an engine is running on {home}; stop it, or restore in its console")
    require_owner(home)
    if not config and Identity(home).copied_since is None:  # A copy knows only its original's.
        config = _last_config()
    with scratch(home) as work:
        plan = prepare(file, work, config, keep_config, user(), str(file))
        with closing(HomeLock(home)):
            decide(work, home)
            finish(home)
    typer.echo(printable(f"{plan.mark.what} is restored to {home}"))
    if plan.config:
        typer.echo(printable(f"its configuration is {plan.config}"))
    if (home / plan.aside).exists():
        typer.echo(f"what was there is kept in {home / plan.aside}")
    for name in plan.left_out:
        typer.echo(printable(f"the configuration needs {name}, which no backup holds"))
    if plan.hindrance:
        typer.echo(printable(f"see to this before you start the engine: {plan.hindrance}"))
    typer.echo("a station with several recipes will wait until it is told which one the line is on")


def finish_restoring() -> None:
    """Before any command, since a restore that was cut short leaves a home that is not whole."""
    from linelens.base.home import RESTORING, home_folder

    if ((home := home_folder()) / RESTORING).exists():
        from linelens.app.home_lock import HomeLock, is_in_use
        from linelens.archives.restore import finish

        if not is_in_use(home):
            with closing(HomeLock(home)):
                finish(home)


@recipes.command()
def export(
    station: Station,
    recipe: Annotated[str, typer.Argument(help="`default` is the station's own inspections.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The ZIP file to write.")],
    config: LineConfig = None,
) -> None:
    """Put a recipe into one file, with its models, design files and references."""
    from linelens.archives.archive import require_replaceable
    from linelens.archives.products import export_product
    from linelens.base.files import replacing
    from linelens.base.home import home_folder
    from linelens.inspection.plans import Planner

    planner = Planner.of(line_config(config), home_folder())
    require_replaceable(out)
    with replacing(out, 0o666) as file:
        about = export_product(file, planner, station, recipe, user())
    models = ", ".join(sorted({*map(str, about.models.values())}))
    typer.echo(f"{out} has {recipe}" + f", with {models}" * bool(models))


@recipes.command("import")
def import_product(
    file: Annotated[Path, typer.Argument(help="A file that `recipes export` wrote.")],
    station: Station,
    name: Annotated[str | None, typer.Option(help="Give the recipe another name.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace the recipe of that name.")
    ] = False,
    create: Annotated[bool, typer.Option("--create", help="Add the station if need be.")] = False,
    config: LineConfig = None,
) -> None:
    """Add an exported recipe to a station, which stays on the one that it is on.

    A running engine takes it up like any edit.
    """
    from linelens.archives.importing import Import
    from linelens.base.home import home_folder
    from linelens.console.setup.checks import open_store

    require_owner(home := home_folder())
    job = Import(line_config(config), home, station, user(), name, replace, create)
    for line in job.run(file, str(file), open_store):
        typer.echo(printable(line))


def require_owner(home: Path) -> None:
    """Under `sudo`, a command would leave files that the engine cannot open."""
    from linelens.journal.opening import FILE_NAME

    with suppress(OSError):
        if os.geteuid() == 0 != (owner := (home / FILE_NAME).stat().st_uid):
            how = f"run this as its user, as in sudo -u '#{owner}' LINELENS_HOME={home} linelens"
            raise LinelensError(f"the engine of {home} does not run as root, so {how}")


def line_config(named: Path | None) -> Path:
    return named or (not DEFAULT_CONFIG.exists() and _last_config()) or DEFAULT_CONFIG


def _last_config() -> Path | None:
    from linelens.base.home import home_folder
    from linelens.learning.line import read_line

    with suppress(LinelensError):
        if (path := read_line(home_folder()).config.path) and path.exists():
            return path
    return None
