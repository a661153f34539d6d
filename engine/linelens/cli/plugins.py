"""`plugins`: what is installed, a start for a new one, and its conformance."""

import faulthandler
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from linelens.base.errors import LinelensError
from linelens.cli.options import Expect, Model, Settings, pairs
from linelens.cli.output import echo_table, printable
from linelens.plugin.discovery import Plugin, Plugins

app = typer.Typer(help="List, start and check plugins.")
_HANG_S = 60


@app.command("list")
def list_plugins(context: typer.Context) -> None:
    """Show what each plugin provides, or why it is broken."""
    commands = getattr(context.find_root().command, "commands", {})
    own = {
        f"command {name}"
        for name, command in commands.items()
        if not command.callback or command.callback.__module__.startswith("linelens.")
    }
    echo_table(
        ("plugin", "package", "provides"),
        (
            (plugin.name, plugin.package, line)
            for plugin in Plugins().survey()
            for line in list(_lines(plugin, own)) or ["nothing"]
        ),
    )


@app.command()
def new(
    name: Annotated[str, typer.Argument(help="The inspector's name, as in glue-dot.")],
    adapter: Annotated[bool, typer.Option("--adapter", help="Write an adapter instead.")] = False,
) -> None:
    """Write ./NAME, a package with an inspector or an adapter, and its tests."""
    from linelens.plugin.scaffold import write_plugin

    write_plugin(name, Path(name), "adapter" if adapter else "inspector")
    steps = f"cd {name}", "pip install -e . pytest", "pytest", f"linelens plugins check {name}"
    typer.echo("\n  ".join([f"Wrote ./{name}. Next:", *steps]))


@app.command()
def check(
    inspector: Annotated[str, typer.Argument(metavar="NAME", help="An inspector or an adapter.")],
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Pictures to try; else its scene's, or made-up.")
    ] = None,
    model: Model = None,
    expect: Expect = None,
    settings: Settings = None,
    deadline_ms: Annotated[float, typer.Option(min=0, max=3.6e6, help="For one frame.")] = 1000,
) -> None:
    """Check an inspector: batches, odd sizes, blank frames, determinism and speed.

    Or check an adapter: every kind of event, repeats, odd text, a silent engine and a restart. It
    is sent simulated events for real, so give it the settings of a test system.

    Exits with 1 if a check fails.
    """
    from linelens.base.home import home_folder
    from linelens.inspection.steps import find_model
    from linelens.models.registry import Registry
    from linelens.testing import run_adapter_checks, run_checks

    plugins = Plugins()
    is_adapter = inspector not in plugins.inspectors and inspector in plugins.adapters
    kind: Any = plugins.adapter(inspector) if is_adapter else plugins.inspector(inspector)
    offer = f"{'adapter' if is_adapter else 'inspector'} {inspector}"
    (owner,) = (each for each in plugins.survey() if offer in each.provides)
    if owner.problems:
        raise LinelensError(f"the plugin {owner.name!r} is broken: {'; '.join(owner.problems)}")
    if is_adapter:
        checks = run_adapter_checks(kind, settings=pairs(settings))
    else:
        checks = run_checks(
            kind,
            scene=plugins.scenes.get(inspector),
            paths=paths or (),
            model=find_model(kind, model, Registry(home_folder())),
            settings=pairs(settings),
            expect=pairs(expect),
            deadline_ms=deadline_ms,
        )
    # A crash in native code, or a hang, shows where it happened and ends the command.
    faulthandler.enable()
    hang_s, failed = _HANG_S * max(1, deadline_ms / 1000), False
    faulthandler.dump_traceback_later(hang_s, exit=True)
    for name, passed, detail in checks:
        faulthandler.dump_traceback_later(hang_s, exit=True)
        word = typer.style("ok    " if passed else "FAILED", fg="green" if passed else "red")
        typer.echo(f"{word}  {name:15}  {printable(detail)}")
        failed |= not passed
    faulthandler.cancel_dump_traceback_later()
    raise typer.Exit(int(failed))


def _lines(plugin: Plugin, taken: set[str]) -> Iterator[str]:
    for each in plugin.provides:
        yield f"BROKEN: linelens has a {each} of its own" if each in taken else each
    for each in plugin.problems:
        yield f"BROKEN: {each}"
