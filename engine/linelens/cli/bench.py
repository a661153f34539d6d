"""`bench`: what this machine can take."""

import json
from pathlib import Path
from typing import Annotated

import typer

from linelens.base.errors import LinelensError
from linelens.cli.line import DEFAULT_CONFIG
from linelens.cli.options import AsJson
from linelens.cli.output import echo_table


def bench(
    config: Annotated[Path, typer.Argument(help="The stations.")] = DEFAULT_CONFIG,
    frames: Annotated[
        list[str] | None,
        typer.Option(metavar="STATION=PATH", help="A station's own pictures; else simulated ones."),
    ] = None,
    seconds: Annotated[float, typer.Option(min=0.1, help="How long each measure takes.")] = 3,
    as_json: AsJson = False,
) -> None:
    """Measure the rate and latency that the stations reach on this machine.

    It runs an engine of its own, which reaches no real broker, camera or sink.
    """
    from linelens.app import benchmark
    from linelens.base.home import home_folder

    given = {name: Path(path) for name, _, path in (each.partition("=") for each in frames or ())}
    if any("=" not in each for each in frames or ()):
        raise LinelensError("--frames: give STATION=PATH")
    stations = benchmark.bench(config, home_folder(), given, seconds)
    if as_json:
        typer.echo(json.dumps([each._asdict() for each in stations]))
        return
    echo_table(
        ("station", "pictures", "one frame", "alone", "all at once", "steady p99", "deadline"),
        (
            (
                each.station,
                each.pictures,
                f"{each.single_p50_ms:.1f} ms",
                f"{each.alone_rate:.1f}/s",
                f"{each.together_rate:.1f}/s",
                f"{each.steady_p99_ms:.1f} ms",
                f"{each.deadline_ms:g} ms: "
                + (f"{each.steady_errors} errors" if each.steady_errors else "kept"),
            )
            for each in stations
        ),
    )
    typer.echo(
        "\nalone: flat out, with the other stations idle. all at once: flat out, each at the same "
        f"rate.\nsteady: each at {benchmark.STEADY_SHARE:.0%} of that rate."
    )
