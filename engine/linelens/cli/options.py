"""Options that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from linelens.base.errors import LinelensError

InspectorName = Annotated[str, typer.Argument(help="An inspector, as `plugins list` names it.")]
Station = Annotated[str, typer.Argument(help="A station, as the configuration names it.")]
Paths = Annotated[list[Path], typer.Argument(help="Image files, or folders of them.")]
Model = Annotated[
    str | None,
    typer.Option(metavar="NAME[@VERSION]", help="A model in the registry; else the shipped one."),
]
Expect = Annotated[
    list[str] | None, typer.Option("--expect", metavar="K=V", help="What each picture must show.")
]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="K=V", help="A setting of the inspector.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def pairs(texts: list[str] | None) -> dict[str, Any]:
    """Values stay text for the inspector to read, so that a marking `010` is not the number 10.

    A value that is a JSON list or object is taken as one.
    """
    values: dict[str, Any] = {}
    for text in texts or ():
        key, equals, value = text.partition("=")
        if not (equals and key.strip()):
            raise LinelensError(f"{text!r} is not of the form KEY=VALUE")
        try:
            values[key.strip()] = json.loads(value) if value.startswith(("[", "{")) else value
        except ValueError:
            values[key.strip()] = value
    return values
