"""Says which LED unit of an exposure machine is out of line, and by how much."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from linelens.sdk import hookimpl

if TYPE_CHECKING:
    from linelens.sdk import Inspector


@hookimpl
def register_inspectors(register: Callable[[type[Inspector[Any, Any]]], None]) -> None:
    from linelens_plugins.exposure_health.inspector import ExposureHealth

    register(ExposureHealth)
