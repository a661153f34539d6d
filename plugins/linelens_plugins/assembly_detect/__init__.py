"""Finds the parts on a board, and says what is missing, wrong or misplaced."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from linelens.sdk import hookimpl

if TYPE_CHECKING:
    from linelens.sdk import Inspector


@hookimpl
def register_inspectors(register: Callable[[type[Inspector[Any, Any]]], None]) -> None:
    from linelens_plugins.assembly_detect.inspector import AssemblyDetect

    register(AssemblyDetect)


@hookimpl
def register_commands(register: Callable[[Callable[..., None]], None]) -> None:
    from linelens_plugins.assembly_detect.commands import placements

    register(placements)
