"""`verdicts`: the journal."""

import json
import sys
from enum import StrEnum
from typing import Annotated

import typer

from linelens.cli.options import AsJson
from linelens.cli.output import echo_table

app = typer.Typer(help="Read the journal.")


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"


@app.command()
def export(
    file_format: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="CSV, or JSON lines.")
    ] = Format.JSONL,
    station: Annotated[str | None, typer.Option(help="Only this station.")] = None,
    serial: Annotated[str | None, typer.Option(help="Only this board.")] = None,
) -> None:
    """Write the journal's verdicts to standard output, oldest first."""
    from linelens.base.home import home_folder
    from linelens.journal.export import stored_verdicts, write_csv

    verdicts = stored_verdicts(home_folder(), station, serial)
    if file_format is Format.CSV:
        write_csv(verdicts, sys.stdout)
    else:
        sys.stdout.buffer.writelines(verdict + b"\n" for verdict in verdicts)


@app.command("yield")
def show_yield(
    station: Annotated[str | None, typer.Option(help="Only this station.")] = None,
    as_json: AsJson = False,
) -> None:
    """Count each station's frames by outcome, leaving out known-bad boards.

    A panel counts once for each of its boards that was not skipped.
    """
    from linelens.base.home import home_folder
    from linelens.journal.export import count_outcomes
    from linelens_contracts import Outcome

    rows = [
        (name, it.total(), *(it[outcome] for outcome in Outcome), it[Outcome.PASS] / it.total())
        for name, it in count_outcomes(home_folder(), station).items()
    ]
    headings = ("station", "frames", *Outcome, "yield")
    if as_json:
        typer.echo(json.dumps([dict(zip(headings, row, strict=True)) for row in rows]))
    else:
        echo_table(headings, ((*row[:-1], f"{row[-1]:.2%}") for row in rows))
