"""`linelens placements`. It imports what it needs when it runs, so help is quick."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


class LengthUnit(StrEnum):
    MM = "mm"
    MIL = "mil"
    INCH = "inch"


def placements(
    file: Annotated[Path, typer.Argument(help="A pick-and-place file.")],
    unit: Annotated[LengthUnit | None, typer.Option(help="For a file that states none.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show how a pick-and-place file is read, a part a line."""
    from linelens.sdk import NamedFile
    from linelens_plugins.assembly_detect.placements import read_placements

    parts = read_placements(NamedFile.read(file), unit and unit.value)
    if as_json:
        typer.echo("\n".join(each.model_dump_json() for each in parts))
        return
    rows: list[list[Any]] = [list(parts[0].model_dump())]
    rows += [list(each.model_dump().values()) for each in parts]
    cells = [["".join(filter(str.isprintable, str(cell))) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())
