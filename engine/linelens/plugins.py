"""Finds plugins by entry point. One that is broken is reported, and the rest work."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any

import pluggy

from linelens import hookspecs
from linelens.errors import LinelensError, describe, suggest

if TYPE_CHECKING:
    from linelens.inspector import Inspector
    from linelens.scene import Scene


@dataclass
class Plugin:
    name: str
    package: str
    provides: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class Plugins:
    """The installed plugins. A hook is called only when what it registers is first needed."""

    def __init__(self) -> None:
        self._manager = pluggy.PluginManager(hookspecs.GROUP)
        self._manager.add_hookspecs(hookspecs)
        self._installed: dict[str, Plugin] = {}
        for entry in entry_points(group=hookspecs.GROUP):
            package = f"{entry.dist.name} {entry.dist.version}" if entry.dist else "unknown"
            key = f"{package} {entry.name}"
            self._installed[key] = plugin = Plugin(entry.name, package)
            try:
                self._manager.register(entry.load(), key)
            except (Exception, SystemExit) as error:
                plugin.problems.append(describe(error))
        hooks = vars(self._manager.hook)
        known = [name for name, hook in hooks.items() if hook.has_spec()]
        for name in hooks.keys() - known:
            for implementation in hooks[name].get_hookimpls():
                problem = f"unknown hook {name!r}; {suggest(name, known)}"
                self._installed[implementation.plugin_name].problems.append(problem)

    @cached_property
    def inspectors(self) -> dict[str, type[Inspector[Any, Any]]]:
        return self._collect("inspector", lambda inspector: inspector.name)

    @cached_property
    def scenes(self) -> dict[str, Scene]:
        return self._collect("scene", lambda scene: scene.name)

    @cached_property
    def commands(self) -> dict[str, Callable[..., None]]:
        return self._collect("command", _command_name)

    def inspector(self, name: str) -> type[Inspector[Any, Any]]:
        if name not in self.inspectors:
            raise self._unknown("inspector", name, self.inspectors)
        return self.inspectors[name]

    def scene(self, name: str) -> Scene:
        if name not in self.scenes:
            raise self._unknown("scene", name, self.scenes)
        return self.scenes[name]

    def survey(self) -> list[Plugin]:
        """Every plugin, with all that it provides and all that is wrong with it."""
        _ = self.inspectors, self.scenes, self.commands
        return sorted(self._installed.values(), key=lambda plugin: plugin.name)

    def _collect(self, kind: str, name_of: Callable[[Any], str]) -> dict[str, Any]:
        offers: dict[str, list[tuple[Plugin, Any]]] = {}
        for implementation in getattr(self._manager.hook, f"register_{kind}s").get_hookimpls():
            plugin = self._installed[implementation.plugin_name]
            offered: list[Any] = []
            try:
                implementation.function(offered.append)
                named = {name_of(thing): thing for thing in offered}
            except (Exception, SystemExit) as error:
                plugin.problems.append(describe(error))
                continue
            for name, thing in named.items():
                offers.setdefault(name, []).append((plugin, thing))
        found = {}
        for name, rivals in offers.items():
            if len(rivals) == 1:
                plugin, found[name] = rivals[0]
                plugin.provides.append(f"{kind} {name}")
            else:  # The order of installation must not choose what inspects a board.
                for plugin, _ in rivals:
                    plugin.problems.append(f"more than one plugin offers the {kind} {name!r}")
        return found

    def _unknown(self, kind: str, name: str, known: dict[str, Any]) -> LinelensError:
        broken = "".join(
            f"\nthe plugin {plugin.name!r} is broken: {problem}"
            for plugin in self._installed.values()
            for problem in plugin.problems
        )
        return LinelensError(f"unknown {kind} {name!r}; {suggest(name, known)}{broken}")


def _command_name(command: Callable[..., None]) -> str:
    """Also tries its annotations, since one that typer refuses would stop every command."""
    import typer

    trial = typer.Typer(add_completion=False)
    trial.command()(command)
    typer.main.get_command(trial)
    return command.__name__.replace("_", "-")


def find_scene(name: str) -> Scene:
    """An installed simulator scene."""
    return Plugins().scene(name)


def find_inspector(name: str) -> type[Inspector[Any, Any]]:
    """An installed inspector."""
    return Plugins().inspector(name)
