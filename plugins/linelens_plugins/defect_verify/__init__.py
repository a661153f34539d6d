"""Tells an AOI machine's true defects from its false calls."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from linelens.sdk import hookimpl

if TYPE_CHECKING:
    from linelens.sdk import Inspector


@hookimpl
def register_inspectors(register: Callable[[type[Inspector[Any, Any]]], None]) -> None:
    from linelens_plugins.defect_verify.inspector import DefectVerify

    register(DefectVerify)
