"""How verdicts and tables look on a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from linelens_contracts import Outcome

_COLOURS = {"pass": "green", "fail": "red", "review": "yellow", "error": "magenta"}


def printable(text: str) -> str:
    """Text from a frame, unable to steer the terminal."""
    return "".join(char if char.isprintable() else "?" for char in text)


def echo_outcome(outcome: Outcome, *columns: str) -> None:
    word = typer.style(f"{outcome:6}", fg=_COLOURS[outcome], bold=True)
    typer.echo("  ".join((word, *map(printable, columns))))


def echo_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Plain columns that are never cut or wrapped, so that `grep` works on them."""
    lines = [list(headings), *([printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        typer.echo("  ".join(cells).rstrip())


def exit_code(outcomes: Iterable[Outcome]) -> int:
    """2 if any is an error, else 1 if any is a fail or a review, else 0."""
    return max(({"pass": 0, "error": 2}.get(outcome, 1) for outcome in outcomes), default=2)
