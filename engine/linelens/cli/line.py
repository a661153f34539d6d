"""`run`, `send` and `watch`: the engine, and talking to it."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from linelens.base.errors import LinelensError
from linelens.cli.options import AsJson, Expect, Paths, Station, pairs
from linelens.cli.output import echo_outcome, exit_code

if TYPE_CHECKING:
    from linelens.config import Config
    from linelens.data.datasets import Example
    from linelens.inspection.plans import Plan

DEFAULT_CONFIG = Path("linelens.toml")
# No more than an engine has workers by default, or frames for a slow inspector would be overruns.
_SEND_WINDOW = 2
ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", help="Take addresses and keys from this file; else ./linelens.toml."),
]
PrefixOption = Annotated[str | None, typer.Option(help="The engine's topic prefix.")]
UrlOption = Annotated[
    str | None, typer.Option(help="The broker, as mqtt://HOST:PORT or mqtts://HOST:PORT.")
]


def run(
    config: Annotated[
        Path | None, typer.Argument(help="The stations; else ./linelens.toml.")
    ] = None,
) -> None:
    """Run the engine until it is stopped. With no configuration, its console opens on set-up."""
    from linelens.app.running import run_engine, starting_config
    from linelens.base.home import home_folder
    from linelens.base.log import configure_logging

    configure_logging()
    run_engine(starting_config(config, home := home_folder()), home)


def send(
    station: Station,
    paths: Paths,
    expect: Expect = None,
    serial: Annotated[str | None, typer.Option(help="The serial number of the board.")] = None,
    recipe: Annotated[str | None, typer.Option(help="Switch the station to this one.")] = None,
    to: Annotated[
        str | None,
        typer.Option(metavar="URL", help="tcp://HOST:PORT for ZeroMQ, or mqtt://HOST:PORT."),
    ] = None,
    prefix: PrefixOption = None,
    config: ConfigOption = None,
    views: Annotated[
        list[str] | None,
        typer.Option("--view", help="Send <id>.<view>.jpg as one frame. Once for each view."),
    ] = None,
    timeout: Annotated[float, typer.Option(min=0.1, help="Seconds to wait for a result.")] = 30,
    as_json: AsJson = False,
) -> None:
    """Send files as frames, and print each result.

    Over MQTT, each id gets a random ending, so that another sender's result is never taken for it.
    Grids are sent too if the station takes them. If this machine does not know the station, they
    are sent only from folders with no pictures.

    Exits with 2 if any is an error, else 1 if any is a fail or a review, else 0.
    """
    from linelens.client import Broker, Client, Frame

    settings, expected = local_settings(config), pairs(expect)
    examples = _find_frames(paths, views, station, recipe, settings)
    address: str | Broker
    over_mqtt = bool(to and to.startswith("mqtt"))
    if over_mqtt:
        address, keys = settings.mqtt.connection(settings.folder, to), None
    else:
        address, keys = to or settings.zeromq.address, settings.zeromq.client_keys(settings.folder)
    # The sender is new each time, so that a file sent again is inspected again. Over MQTT so are
    # the ids, since every sender hears every result.
    run_id = os.urandom(4).hex()
    suffix = f"~{run_id}" if over_mqtt else ""
    header = {"serial": serial, "expect": expected, "recipe": recipe, "sender": f"send-{run_id}"}
    frames = (Frame(station, each.files, id=each.id + suffix, **header) for each in examples)
    outcomes = set()
    prefix = prefix or settings.mqtt.prefix
    with Client(
        address, prefix=prefix, timeout_s=timeout, window=_SEND_WINDOW, keys=keys
    ) as client:
        if not client.wait_until_connected(min(timeout, 2)):
            typer.echo(f"waiting for {client.address}", err=True)
        for _, result in client.inspect_all(frames):
            outcomes.add(result.outcome)
            if as_json:
                typer.echo(result.to_json().decode())
            else:
                echo_outcome(result.outcome, result.frame, result.reason)
    raise typer.Exit(exit_code(outcomes))


def watch(
    station: Annotated[str | None, typer.Argument(help="Only this station.")] = None,
    url: UrlOption = None,
    prefix: PrefixOption = None,
    config: ConfigOption = None,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after so many verdicts.")] = None,
    as_json: AsJson = False,
) -> None:
    """Follow verdicts as they are published."""
    from pydantic import ValidationError

    from linelens.client import Subscription
    from linelens_contracts import Topics, Verdict
    from linelens_contracts.topics import check_name

    settings = local_settings(config)
    mqtt, broker = settings.mqtt, settings.mqtt.connection(settings.folder, url)
    try:
        topics, name = Topics(prefix or mqtt.prefix), check_name(station) if station else "+"
    except ValueError as error:
        raise LinelensError(str(error)) from None
    topic, observed = topics.verdicts(name, "+"), topics.observed(name, "+")
    with Subscription(broker, [topic, observed]) as subscription:
        connected, seen = None, 0
        while seen != count:
            if connected != (connected := subscription.wait_until_connected(0 if connected else 1)):
                doing = f"watching {topic} at" if connected else "waiting for"
                cause = f": {subscription.trouble}" if subscription.trouble else ""
                typer.echo(f"{doing} {broker}{cause}", err=True)
            if (received := subscription.get(1 if connected else 0)) is None:
                continue
            try:
                verdict = Verdict.model_validate_json(received.payload)
            except ValidationError:
                continue
            seen += 1
            if as_json:
                typer.echo(verdict.to_json().decode())
            else:
                where, took = f"{verdict.station}/{verdict.inspection}", f"{verdict.latency_ms} ms"
                model = str(verdict.model or verdict.inspector)
                where += " (observed)" * verdict.observed
                echo_outcome(verdict.outcome, where, verdict.frame, verdict.summary, model, took)


def local_settings(path: Path | None) -> Config:
    from linelens.config.clients import read_client_config

    return read_client_config(path)


def local_plan(station: str, config: Config, recipe: str | None = None) -> Plan:
    from linelens.base.home import home_folder
    from linelens.inspection.plans import Planner
    from linelens.models.registry import Registry
    from linelens.plugin.discovery import Plugins

    if station not in config.stations:
        raise LinelensError(f"the configuration has no station {station!r}; give --config")
    if recipe and recipe not in config.stations[station].all_recipes:
        raise LinelensError(f"in the configuration, {station} has no recipe {recipe!r}")
    return Planner(config, Plugins(), Registry(home_folder())).plan(station, recipe)


def _find_frames(
    paths: list[Path], views: list[str] | None, station: str, recipe: str | None, config: Config
) -> list[Example]:
    """As the station takes them, as far as this machine can tell; the engine may be on another."""
    from linelens.data.datasets import find_examples

    try:
        plan = local_plan(station, config, recipe)
    except LinelensError:
        with suppress(LinelensError):
            return find_examples(paths, views or ())
        return find_examples(paths, views or (), "grid")
    named = views or [view for view in plan.views if view]
    return find_examples(paths, named, "grid" if plan.takes_grids else "picture")
