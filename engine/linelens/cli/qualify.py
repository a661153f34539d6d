"""`qualify`: an attribute agreement study."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from linelens.base.errors import LinelensError
from linelens.cli.archives import LineConfig, line_config, require_owner
from linelens.cli.learning import user
from linelens.cli.options import AsJson, Expect, Station, pairs
from linelens.cli.output import echo_table, printable

_TIMES = ["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S"]


def _share(meaning: str) -> Any:
    return typer.Option(metavar="PERCENT", min=0.01, max=99.99, help=meaning)


def _serials(truth: str) -> Any:
    meaning = f"In place of a folder: {truth} boards that went through the station, with commas."
    return typer.Option(metavar="SERIALS", help=meaning)


def qualify(
    station: Station,
    folder: Annotated[
        Path | None, typer.Argument(help="Has each board's pictures in good/BOARD/ or bad/BOARD/.")
    ] = None,
    recipe: Annotated[
        str | None, typer.Option(help="For a folder, if the station has several.")
    ] = None,
    expect: Expect = None,
    good: Annotated[list[str] | None, _serials("good")] = None,
    bad: Annotated[list[str] | None, _serials("bad")] = None,
    since: Annotated[
        datetime | None,
        typer.Option(formats=_TIMES, metavar="TIME", help="From when those boards' frames count."),
    ] = None,
    escapes: Annotated[float, _share("The limit for bad boards that pass.")] = 5,
    false_calls: Annotated[float, _share("The limit for good boards that are stopped.")] = 10,
    unrepeatable: Annotated[float, _share("The limit for boards that both pass and stop.")] = 10,
    confidence: Annotated[
        float, typer.Option(metavar="PERCENT", min=50, max=99.99, help="Of each bound.")
    ] = 95,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A copy of the report, as HTML.")
    ] = None,
    config: LineConfig = None,
    as_json: AsJson = False,
) -> None:
    """Prove a station on known good and bad boards, each shown several times.

    Exits with 0 if it is qualified, and with 1 if it failed or the boards are too few to prove it.
    """
    from linelens.base.files import write_atomically
    from linelens.base.home import home_folder
    from linelens.inspection.plans import Planner
    from linelens.reports.agreement import Limits, percent
    from linelens.reports.from_line import recall_boards
    from linelens.reports.from_pictures import show_pictures
    from linelens.reports.study import keep

    require_owner(home := home_folder())
    if bool(folder) == bool(good or bad or since) or ((recipe or expect) and not folder):
        raise LinelensError("give either a folder of pictures, or serials with --good and --bad")
    if out and (out.is_dir() or out.suffix.lower() not in (".html", ".htm")):
        raise LinelensError("--out: the report is HTML, so name a file such as report.html")
    if folder:
        trials = show_pictures(
            Planner.of(line_config(config), home), station, recipe, folder, pairs(expect)
        )
    else:
        trials = recall_boards(home, station, _split(good), _split(bad), since)
    limits = Limits(
        escapes=escapes / 100,
        false_calls=false_calls / 100,
        unrepeatable=unrepeatable / 100,
        confidence=confidence / 100,
    )
    study, report = keep(trials, home, user(), limits)
    if out:
        write_atomically(out, report.read_bytes(), 0o666)
    found = study.figures
    if as_json:
        typer.echo(study.model_dump_json())
    else:
        rates = {
            "escapes": found.escapes,
            "false calls": found.false_calls,
            "not repeatable": found.unrepeatable,
        }
        echo_table(
            ("", "boards", f"at most ({confidence:g}% sure)", "limit"),
            (
                (name, f"{it.count} of {it.of}", percent(it.upper), percent(it.limit))
                for name, it in rates.items()
            ),
        )
        typer.echo(f"\n{station} on {study.recipe}: {found.conclusion.replace('-', ' ')}")
        for line in (*found.reasons, *study.notes):
            typer.echo(printable(line))
    typer.echo(f"The report is {out or report}", err=as_json)
    raise typer.Exit(found.conclusion != "qualified")


def _split(texts: list[str] | None) -> list[str]:
    return [it.strip() for text in texts or () for it in text.split(",") if it.strip()]
