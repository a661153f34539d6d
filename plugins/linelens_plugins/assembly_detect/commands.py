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
    fields = [each.model_dump(exclude={"possible_rules"}) for each in parts]
    rows: list[list[Any]] = [list(fields[0]), *(list(each.values()) for each in fields)]
    cells = [["".join(filter(str.isprintable, str(cell))) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())
    if rules := next((each.possible_rules for each in parts if each.possible_rules), None):
        note = "The file does not tell how it gives rotations on the bottom. Set `bottom_rotation`"
        typer.echo(f"{note} to {' or '.join(rules)}. A board program needs no setting.", err=True)
