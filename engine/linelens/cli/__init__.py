"""The `linelens` command. Commands import what they need when they run, so help is quick."""

import os
import sys
from collections.abc import Callable

import typer

from linelens.base.errors import LinelensError
from linelens.cli import (
    archives,
    bench,
    control,
    files,
    learning,
    line,
    models,
    plugins,
    qualify,
    users,
    verdicts,
)
from linelens.plugin.discovery import Plugins


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Inspect circuit boards: frames in, one verdict each, in time.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    own: dict[str, Callable[..., None]] = {
        "run": line.run,
        "inspect": files.inspect,
        "send": line.send,
        "watch": line.watch,
        "capture": control.capture,
        "command": control.command,
        "key": control.key,
        "train": models.train,
        "retrain": learning.retrain,
        "replay": learning.replay,
        "reset-drift": learning.reset_drift,
        "eval": files.evaluate,
        "bench": bench.bench,
        "qualify": qualify.qualify,
        "backup": archives.backup,
        "restore": archives.restore,
    }
    groups = {"models": models.app, "plugins": plugins.app, "verdicts": verdicts.app}
    groups |= {"users": users.app, "recipes": archives.recipes}
    for name, command in (own | Plugins().commands | own).items():
        if name not in groups:
            app.command(name)(command)
    for name, group in groups.items():
        app.add_typer(group, name=name, no_args_is_help=True)
    return app


def main() -> None:
    # Its spinning pools make small matrices many times slower. torch has a pool of its own.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        archives.finish_restoring()
        build_app()(prog_name="linelens")
    except (LinelensError, OSError) as error:
        print(f"linelens: {error}", file=sys.stderr)
        sys.exit(2)
