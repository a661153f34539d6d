"""`capture`, `command` and `key`: setting a running line up from the keyboard."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from linelens.base.errors import LinelensError
from linelens.cli.line import ConfigOption, PrefixOption, UrlOption, local_plan, local_settings
from linelens.cli.options import Station, pairs
from linelens.cli.output import printable

if TYPE_CHECKING:
    from linelens.bus.zeromq.capture import Copy
    from linelens.config import Config


def capture(
    station: Station,
    out: Annotated[Path, typer.Option(help="The dataset's folder.")],
    label: Annotated[str | None, typer.Option(help="The class: a folder in the dataset.")] = None,
    region: Annotated[str | None, typer.Option(help="Save this region, not the whole.")] = None,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after so many frames.")] = None,
    seconds: Annotated[float | None, typer.Option(min=0.1, help="Stop after so long.")] = None,
    config: ConfigOption = None,
) -> None:
    """Save a running station's frames as a dataset, until Ctrl-C."""
    from linelens.bus.zeromq.capture import as_files, copies, save
    from linelens.imaging.pictures import Undecodable
    from linelens_contracts import Topics

    if label is not None and (not label.strip() or label.startswith(".") or "/" in label):
        raise LinelensError(f"{label!r} cannot be a folder's name")
    settings, folder = local_settings(config), out / (label or "")
    to_files = _cutter(station, region, settings) if region else as_files
    topic = Topics(settings.mqtt.prefix).capture(station)
    keys, saved, skipped = settings.zeromq.client_keys(settings.folder), 0, 0
    with suppress(KeyboardInterrupt):
        for copy in copies(settings.zeromq.address, keys, topic, seconds):
            if copy is None:
                typer.echo(f"capturing {station} into {folder}", err=True)
                continue
            skipped = copy.skipped
            try:
                save(folder, copy.id, to_files(copy))
            except Undecodable as error:
                typer.echo(printable(f"left out {copy.id}: {error}"), err=True)
                continue
            if (saved := saved + 1) == count:
                break
    missed = f"; {skipped} more came too fast to be saved" if skipped else ""
    typer.echo(f"saved {saved} frames in {folder}{missed}")


def command(
    name: Annotated[str, typer.Argument(help="trigger, recipe, promote, rollback or result.")],
    fields: Annotated[
        list[str] | None, typer.Argument(metavar="[K=V]...", help="Its keys, as in station=feeder.")
    ] = None,
    engine: Annotated[str | None, typer.Option(help="The engine's name.")] = None,
    url: UrlOption = None,
    prefix: PrefixOption = None,
    config: ConfigOption = None,
    timeout: Annotated[float, typer.Option(min=0.1, help="Seconds to wait for the reply.")] = 30,
) -> None:
    """Send a command to a running engine, as a controller would, and print the reply.

    Exits with 2 if it is refused.
    """
    from linelens.client import Subscription
    from linelens_contracts import Reply, Topics
    from linelens_contracts.topics import check_name

    settings = local_settings(config)
    try:
        topics, engine = (
            Topics(prefix or settings.mqtt.prefix),
            check_name(engine or settings.engine),
        )
    except ValueError as error:
        raise LinelensError(str(error)) from None
    body = {"id": os.urandom(8).hex(), "command": name} | pairs(fields)
    give_up_at, broker = time.monotonic() + timeout, settings.mqtt.connection(settings.folder, url)
    with Subscription(broker, [topics.replies(engine)]) as replies:
        if not replies.wait_until_connected(min(timeout, 5)):
            raise LinelensError(f"cannot reach {broker}: {replies.trouble or 'no answer'}")
        replies.publish(topics.commands(engine), json.dumps(body).encode())
        while received := replies.get(max(0, give_up_at - time.monotonic())):
            with suppress(ValueError):
                if (reply := Reply.model_validate_json(received.payload)).id == body["id"]:
                    typer.echo(received.payload.decode())
                    raise typer.Exit(0 if reply.ok else 2)
    raise LinelensError(f"no reply from an engine named {engine} in {timeout:g} s")


def key(file: Annotated[Path, typer.Argument(help="The secret key's file.")]) -> None:
    """Print the public half of a ZeroMQ key. If the file is not there, make a new key in it."""
    from linelens.base.network.curve import check_key, public_key, write_secret_key
    from linelens.config.values import Secret

    with suppress(FileExistsError):
        write_secret_key(file)
        typer.echo(f"wrote a new secret key to {file}; its public key is", err=True)
    try:
        typer.echo(public_key(check_key(Secret(file=str(file)).reveal(Path()).strip())))
    except ValueError as error:
        raise LinelensError(f"{file}: {error}") from None


def _cutter(
    station: str, region: str, settings: Config
) -> Callable[[Copy], dict[str, tuple[bytes, str]]]:
    from linelens.bus.zeromq.capture import region_as_files
    from linelens.imaging.locating import Locator
    from linelens.imaging.regions import Region

    @cache
    def place_in(recipe: str) -> tuple[tuple[str, ...], Region, Locator]:
        for step in local_plan(station, settings, recipe).steps:
            if step.region and step.region.name == region:
                return step.views, step.region, Locator(step.region.layout)
        raise LinelensError(f"no inspection of the recipe {recipe} has the region {region!r}")

    return lambda copy: region_as_files(copy, *place_in(copy.recipe))
