"""`plugins`: what is installed."""

import typer

from linelens.cli.output import echo_table
from linelens.plugins import Plugins

app = typer.Typer(help="See the installed plugins.")


@app.command("list")
def list_plugins() -> None:
    """Show what each plugin provides, or why it is broken."""
    echo_table(
        ("plugin", "package", "provides"),
        (
            (plugin.name, plugin.package, line)
            for plugin in Plugins().survey()
            for line in [*plugin.provides, *(f"BROKEN: {each}" for each in plugin.problems)]
            or ["nothing"]
        ),
    )
