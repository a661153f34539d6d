"""The hooks that a plugin may implement, under the entry-point group `linelens`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from linelens.plugin.adapter import Adapter
    from linelens.plugin.inspector import Inspector
    from linelens.plugin.page import ConsolePage
    from linelens.plugin.scene import Scene
    from linelens.plugin.sink import Sink
    from linelens.plugin.source import Source

SDK_VERSION = 1
"""Rises when a plugin that was written for the version before may no longer work."""
GROUP = "linelens"
hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


@hookspec
def register_inspectors(register: Callable[[type[Inspector[Any, Any]]], None]) -> None:
    """Call `register` with each subclass of `Inspector`."""


@hookspec
def register_sources(register: Callable[[type[Source[Any]]], None]) -> None:
    """Call `register` with each subclass of `Source`."""


@hookspec
def register_adapters(register: Callable[[type[Adapter[Any]]], None]) -> None:
    """Call `register` with each subclass of `Adapter`."""


@hookspec
def register_sinks(register: Callable[[type[Sink[Any]]], None]) -> None:
    """Call `register` with each subclass of `Sink`."""


@hookspec
def register_scenes(register: Callable[[Scene], None]) -> None:
    """Call `register` with each simulator scene."""


@hookspec
def register_pages(register: Callable[[ConsolePage], None]) -> None:
    """Call `register` with each page for the console."""


@hookspec
def register_commands(register: Callable[[Callable[..., None]], None]) -> None:
    """Call `register` with each typer-style function; it becomes `linelens <its name>`."""
