"""`retrain`, `replay`, `reset-drift`, and `models shadow` and `models dataset`."""

from __future__ import annotations

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from linelens.base.errors import LinelensError
from linelens.cli.options import AsJson, Station
from linelens.cli.output import echo_table, printable

if TYPE_CHECKING:
    from linelens.learning.comparison import Comparison
    from linelens_contracts import Verdict

_POLL_S = 0.2
Subject = Annotated[str, typer.Argument(help="A model's name, or a station that has only one.")]
Earlier = Annotated[
    Path | None,
    typer.Option(metavar="DATASET", help="What it was trained on, if it holds no coreset."),
]


def user() -> str:
    import psutil

    return psutil.Process().username()


def announce(command: str, message: str) -> None:
    """Have a change that was made here recorded and passed on, like one that came by the door."""
    from linelens.base.changes import note_change
    from linelens.base.home import home_folder

    note_change(home_folder(), user(), command, message)


def retrain(model: Subject, earlier: Earlier = None) -> None:
    """Make a new version from reviewed frames, at a lower priority than the line."""
    from linelens.base.home import home_folder
    from linelens.learning.retrain.control import log_file, retraining, start_retraining

    home = home_folder()
    start_retraining(home, model, user(), earlier)
    announce("retrain", f"a retrain of {model} has started")
    with log_file(home).open(encoding="utf-8", errors="replace") as log:
        while True:
            job = retraining(home)
            typer.echo(log.read(), err=True, nl=False)
            if job is None or job.state != "running":
                break
            time.sleep(_POLL_S)
    if job is None or job.state != "done":
        raise LinelensError(job.message if job else "the retrain left no word")
    typer.echo(f"{job.candidate} is stored. To try it: linelens models shadow {job.candidate}")


def dataset(
    model: Subject,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")],
    earlier: Earlier = None,
    reviews_only: Annotated[
        bool, typer.Option("--reviews-only", help="Leave out what was learnt before.")
    ] = False,
) -> None:
    """Save the dataset that `retrain` would learn from."""
    from linelens.base.home import home_folder
    from linelens.learning.retrain.export import export_dataset

    typer.echo(f"{out}: {export_dataset(home_folder(), model, out, earlier, reviews_only).summary}")


def shadow(
    model: Annotated[
        str, typer.Argument(metavar="NAME[@VERSION]", help="A model in the registry.")
    ],
    end: Annotated[bool, typer.Option("--end", help="End the shadow.")] = False,
    as_json: AsJson = False,
) -> None:
    """Let NAME@VERSION see live frames without deciding. With NAME alone, show how it does."""
    from linelens.base.home import home_folder
    from linelens.inspection.loading import load_inspector
    from linelens.learning.shadow_report import compare_shadow
    from linelens.models.registry import Registry
    from linelens.plugin.discovery import Plugins

    registry, name = Registry(home := home_folder()), model.partition("@")[0]
    if end:
        registry.end_shadow(name, user())
        announce("end-shadow", f"{name} has no shadow now")
        typer.echo(f"{name} has no shadow now")
    elif model not in (name, f"{name}@{registry.record(name).shadow}"):
        stored = registry.find(model)
        load_inspector(Plugins().inspector(stored.inspector), stored.open())
        registry.shadow(stored.ref, user())
        announce("shadow", f"{stored.ref} is the shadow")
        typer.echo(f"{stored.ref} is the shadow. To see how it does: linelens models shadow {name}")
    else:
        _echo_comparison(compare_shadow(home, model), as_json)


def replay(
    station: Annotated[str | None, typer.Argument(help="Only this station's frames.")] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME[@VERSION]", help="Another model in the registry.")
    ] = None,
    recipe: Annotated[str | None, typer.Option(help="Another recipe of the station.")] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The recipes as this file has them.")
    ] = None,
    last: Annotated[int | None, typer.Option(min=1, help="Only the newest so many.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run kept frames through another model or recipe, and list what would change."""
    from linelens.base.home import home_folder
    from linelens.config import read_config
    from linelens.learning.line import read_line
    from linelens.learning.replay import replay_model, replay_recipe

    if bool(model) == bool(recipe or config):
        raise LinelensError("give either --model, or --recipe or --config")
    line = read_line(home_folder())
    if model:
        comparison = replay_model(line, model, station, last)
    else:
        stations = read_config(config) if config else line.config
        comparison = replay_recipe(line, stations, recipe, station, last)
    _echo_comparison(comparison, as_json)


def reset_drift(station: Station) -> None:
    """Take a station's pictures and confidence from now on as its baseline."""
    from linelens.base.home import home_folder
    from linelens.learning.drift import resets

    resets.reset_drift(home_folder(), station, user())
    typer.echo(f"{station} learns a new baseline from its next frames")


def _echo_comparison(comparison: Comparison, as_json: bool) -> None:
    if as_json:
        typer.echo(comparison.model_dump_json())
        return
    if comparison.differences:
        rows = (
            (
                each.result,
                each.before.station,
                each.before.frame,
                _said(each.before),
                _said(each.after),
                each.right or "",
                "ESCAPE" if each.escape else "",
            )
            for each in comparison.differences
        )
        echo_table(("row", "station", "frame", "was", "would be", "right", ""), rows)
        typer.echo()
    typer.echo(
        f"{printable(comparison.candidate)} differs on {comparison.differing} of "
        f"{comparison.frames} frames, and lets through {comparison.escapes} that were caught."
    )
    if comparison.reviewed:
        typer.echo(
            f"Of {comparison.reviewed} reviewed frames, it is right on "
            f"{comparison.candidate_right}; the line was on {comparison.active_right}."
        )


def _said(verdict: Verdict) -> str:
    return f"{verdict.outcome}: {verdict.summary or verdict.reason}"[:60]
