"""`verdicts`: the journal."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

app = typer.Typer(help="Read the journal.")


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"


@app.command()
def export(
    file_format: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.JSONL,
    station: Annotated[str | None, typer.Option(help="Only this station.")] = None,
    serial: Annotated[str | None, typer.Option(help="Only this board.")] = None,
) -> None:
    """Write the journal's verdicts to standard output, oldest first."""
    from linelens.home import home_folder
    from linelens.journal.export import stored_verdicts, write_csv

    verdicts = stored_verdicts(home_folder(), station, serial)
    if file_format is Format.CSV:
        write_csv(verdicts, sys.stdout)
    else:
        sys.stdout.buffer.writelines(verdict + b"\n" for verdict in verdicts)
