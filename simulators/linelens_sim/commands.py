"""The simulator's commands. They import what they need when they run, so help is quick."""

import json
import sys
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


def play(
    scenario: Annotated[Path, typer.Argument(help="A scenario file.")],
    config: Annotated[
        Path | None,
        typer.Option(help="Take addresses and keys from this file; else ./linelens.toml."),
    ] = None,
    url: Annotated[str | None, typer.Option(help="The broker, as mqtt://HOST:PORT.")] = None,
    to: Annotated[
        str | None, typer.Option(help="The engine's ZeroMQ address, as tcp://HOST:PORT.")
    ] = None,
    prefix: Annotated[str | None, typer.Option(help="The engine's topic prefix.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="In place of the scenario's.")] = None,
    wait: Annotated[float, typer.Option(min=1, max=3600, help="Seconds for it to start.")] = 20,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Play a scenario against a running engine, and score it.

    Exits with 1 if a station goes over a limit, and with 2 if the scenario cannot be played.
    """
    from rich.console import Console

    from linelens.testing import Addresses
    from linelens_sim.player import Player
    from linelens_sim.scenario import Scenario
    from linelens_sim.terminal import play_live

    chosen = Scenario.read(scenario)
    if seed is not None:
        chosen.seed = seed
    player = Player(chosen, Addresses.find(config, broker=url, zeromq=to, prefix=prefix), wait)
    if as_json:
        card = player.play()
        typer.echo(json.dumps(card.as_json()))
    else:
        card = play_live(Console(), player)
        typer.echo("\n".join(f"FAILED {each}" for each in card.breaches) or "Within all limits.")
    raise typer.Exit(1 if card.breaches else 0)


def demo(
    seconds: Annotated[
        float | None,
        typer.Option(min=1, help="How long it runs: on a terminal until Ctrl-C, elsewhere 20."),
    ] = None,
) -> None:
    """Run a simulated line on loopback, with a model swap on the way."""
    from linelens_sim.demo import run_demo

    run_demo(seconds or (None if sys.stdin.isatty() and sys.stdout.isatty() else 20))
