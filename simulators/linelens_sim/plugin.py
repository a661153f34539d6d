"""What the simulator adds to linelens."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from linelens.sdk import hookimpl

if TYPE_CHECKING:
    from linelens.sdk import Scene


@hookimpl
def register_scenes(register: Callable[[Scene], None]) -> None:
    from linelens_sim.scenes.components import ComponentScene
    from linelens_sim.scenes.markings import MarkingScene

    register(ComponentScene())
    register(MarkingScene())


@hookimpl
def register_commands(register: Callable[[Callable[..., None]], None]) -> None:
    from linelens_sim.commands import demo, simulate

    register(demo)
    register(simulate)
