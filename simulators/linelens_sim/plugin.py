"""What the simulator adds to linelens."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from linelens.sdk import hookimpl

if TYPE_CHECKING:
    from linelens.sdk import Scene, Source


@hookimpl
def register_scenes(register: Callable[[Scene], None]) -> None:
    from linelens_sim.scenes.boards import BoardScene
    from linelens_sim.scenes.components import ComponentScene
    from linelens_sim.scenes.components.unknown import UnknownScene
    from linelens_sim.scenes.exposure import ExposureScene
    from linelens_sim.scenes.markings import MarkingScene
    from linelens_sim.scenes.patches import PatchScene
    from linelens_sim.scenes.patches.referenced import ReferencedScene
    from linelens_sim.scenes.smt import PanelScene, SmtScene

    register(ComponentScene())
    register(UnknownScene())
    register(MarkingScene())
    register(PatchScene())
    register(ReferencedScene())
    register(BoardScene())
    register(ExposureScene())
    register(SmtScene())
    register(PanelScene())


@hookimpl
def register_sources(register: Callable[[type[Source[Any]]], None]) -> None:
    from linelens_sim.plc.view import SimulatedCamera

    register(SimulatedCamera)


@hookimpl
def register_commands(register: Callable[[Callable[..., None]], None]) -> None:
    from linelens_sim.commands import demo, play, simulate

    register(demo)
    register(play)
    register(simulate)
