"""The simulator's commands. They import what they need when they run, so help is quick."""

from pathlib import Path
from typing import Annotated

import typer


def simulate(
    scene: Annotated[str, typer.Argument(help="A scene; each has its inspector's name.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the class folders go.")],
    count: Annotated[int, typer.Option(min=1, help="How many frames.")] = 110,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same frames.")] = 0,
    bad: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="The share of bad frames; each scene has its usual one."),
    ] = None,
) -> None:
    """Write a labelled dataset of simulated frames."""
    from linelens.sdk import find_scene
    from linelens_sim.dataset import write_dataset

    write_dataset(find_scene(scene), out, count, seed, bad)
    typer.echo(f"wrote {count} frames to {out}")


def demo(
    seconds: Annotated[float, typer.Option(min=1, help="How long the line runs.")] = 20,
) -> None:
    """Run a simulated line on loopback, with a model swap on the way."""
    from linelens_sim.demo import run_demo

    run_demo(seconds)
