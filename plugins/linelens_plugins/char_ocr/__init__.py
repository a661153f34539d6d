"""Reads and verifies the markings on components."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from linelens.sdk import hookimpl

if TYPE_CHECKING:
    from linelens.sdk import Inspector


@hookimpl
def register_inspectors(register: Callable[[type[Inspector[Any, Any]]], None]) -> None:
    from linelens_plugins.char_ocr.inspector import CharOcr

    register(CharOcr)
