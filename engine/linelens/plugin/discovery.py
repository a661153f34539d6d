"""Finds plugins by entry point. One that is broken is reported, and the rest work."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING, Any, TypeVar

import pluggy

from linelens.base.errors import LinelensError, describe, suggest
from linelens.plugin import hooks

if TYPE_CHECKING:
    from linelens.plugin.adapter import Adapter
    from linelens.plugin.inspector import Inspector
    from linelens.plugin.page import ConsolePage
    from linelens.plugin.scene import Scene
    from linelens.plugin.sink import Sink
    from linelens.plugin.source import Source

Thing = TypeVar("Thing")
_FIRST_SDK = 1


@dataclass
class Plugin:
    name: str
    package: str
    provides: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def built_in(self) -> bool:
        return self.package.split()[0] == "linelens"


class Plugins:
    """The installed plugins. A hook is called only when what it registers is first needed."""

    def __init__(self) -> None:
        self._manager = pluggy.PluginManager(hooks.GROUP)
        self._manager.add_hookspecs(hooks)
        self._installed: dict[str, Plugin] = {}
        for entry in entry_points(group=hooks.GROUP):
            package = f"{entry.dist.name} {entry.dist.version}" if entry.dist else "unknown"
            key = f"{package} {entry.name}"
            self._installed[key] = plugin = Plugin(entry.name, package)
            try:
                self._manager.register(_load(entry), key)
            except (Exception, SystemExit) as error:
                plugin.problems.append(describe(error))
        callers = vars(self._manager.hook)
        known = [name for name, hook in callers.items() if hook.has_spec()]
        for name in callers.keys() - known:
            for implementation in callers[name].get_hookimpls():
                problem = f"unknown hook {name!r}; {suggest(name, known)}"
                self._installed[implementation.plugin_name].problems.append(problem)

    @cached_property
    def inspectors(self) -> dict[str, type[Inspector[Any, Any]]]:
        from linelens.plugin.inspector import Inspector

        return self._collect("inspector", partial(_subclass_name, Inspector))

    @cached_property
    def sources(self) -> dict[str, type[Source[Any]]]:
        from linelens.plugin.source import Source

        return self._collect("source", partial(_subclass_name, Source))

    @cached_property
    def adapters(self) -> dict[str, type[Adapter[Any]]]:
        from linelens.plugin.adapter import Adapter

        return self._collect("adapter", partial(_subclass_name, Adapter))

    @cached_property
    def sinks(self) -> dict[str, type[Sink[Any]]]:
        from linelens.plugin.sink import Sink

        return self._collect("sink", partial(_subclass_name, Sink))

    @cached_property
    def scenes(self) -> dict[str, Scene]:
        return self._collect("scene", _scene_name)

    @cached_property
    def pages(self) -> dict[str, ConsolePage]:
        return self._collect("page", _name)

    @cached_property
    def commands(self) -> dict[str, Callable[..., None]]:
        return self._collect("command", _command_name)

    def inspector(self, name: str) -> type[Inspector[Any, Any]]:
        return self._find("inspector", name, self.inspectors)

    def source(self, name: str) -> type[Source[Any]]:
        return self._find("source", name, self.sources)

    def adapter(self, name: str) -> type[Adapter[Any]]:
        return self._find("adapter", name, self.adapters)

    def sink(self, name: str) -> type[Sink[Any]]:
        return self._find("sink", name, self.sinks)

    def scene(self, name: str) -> Scene:
        return self._find("scene", name, self.scenes)

    def survey(self) -> list[Plugin]:
        """Every plugin, with all that it provides and all that is wrong with it."""
        _ = self.inspectors, self.sources, self.adapters, self.sinks
        _ = self.scenes, self.pages, self.commands
        return sorted(self._installed.values(), key=lambda plugin: plugin.name)

    def problems(self) -> list[str]:
        """What is wrong with the plugins, as far as they have been used."""
        return [
            f"the plugin {plugin.name!r} is broken: {problem}"
            for plugin in self._installed.values()
            for problem in plugin.problems
        ]

    def _collect(self, kind: str, name_of: Callable[[Any], str]) -> dict[str, Any]:
        offers: dict[str, list[tuple[Plugin, Any]]] = {}
        for implementation in getattr(self._manager.hook, f"register_{kind}s").get_hookimpls():
            plugin = self._installed[implementation.plugin_name]
            offered: list[Any] = []
            try:
                implementation.function(offered.append)
                names = [name_of(thing) for thing in offered]
            except (Exception, SystemExit) as error:
                plugin.problems.append(describe(error))
                continue
            for name, thing in zip(names, offered, strict=True):
                offers.setdefault(name, []).append((plugin, thing))
        found = {}
        for name, rivals in offers.items():
            # The order of installation must not choose what inspects a board.
            entitled = [rival for rival in rivals if rival[0].built_in] or rivals
            for plugin, thing in rivals:
                if entitled == [(plugin, thing)]:
                    found[name] = thing
                    plugin.provides.append(f"{kind} {name}")
                else:
                    by = " and ".join(sorted(each.package for each, _ in rivals))
                    plugin.problems.append(f"more than one plugin offers the {kind} {name!r}: {by}")
        return found

    def _find(self, kind: str, name: str, known: Mapping[str, Thing]) -> Thing:
        if name not in known:
            unknown = f"unknown {kind} {name!r}; {suggest(name, known)}"
            raise LinelensError("\n".join([unknown, *self.problems()]))
        return known[name]


def _load(entry: EntryPoint) -> object:
    module = entry.load()
    if (target := getattr(module, "TARGET_SDK", _FIRST_SDK)) != hooks.SDK_VERSION:
        raise LinelensError(
            f"it targets version {target!r} of the SDK, and this linelens has {hooks.SDK_VERSION}"
        )
    return module


def _subclass_name(base: Any, thing: object) -> str:
    if not (isinstance(thing, type) and issubclass(thing, base)):
        raise LinelensError(f"register takes a subclass of {base.__name__}, not {thing!r}")
    return _name(thing)


def _scene_name(scene: object) -> str:
    if isinstance(scene, type):
        raise LinelensError(f"register takes a scene, such as {scene.__name__}(), not its class")
    return _name(scene)


def _name(thing: object) -> str:
    if not isinstance(name := getattr(thing, "name", None), str):
        raise LinelensError(f"{thing!r} needs a 'name'")
    return name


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
