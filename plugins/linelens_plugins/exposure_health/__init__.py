"""Says which LED unit of an exposure machine is out of line, and by how much."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from linelens.sdk import ConsolePage, hookimpl

if TYPE_CHECKING:
    from linelens.sdk import Inspector


@hookimpl
def register_inspectors(register: Callable[[type[Inspector[Any, Any]]], None]) -> None:
    from linelens_plugins.exposure_health.inspector import ExposureHealth

    register(ExposureHealth)


@hookimpl
def register_pages(register: Callable[[ConsolePage], None]) -> None:
    folder = Path(__file__).with_name("page")
    register(ConsolePage("exposure", "Exposure", "exposure-health", folder))
