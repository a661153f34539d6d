"""What an edit must pass before it is written: all that the engine asks of an edit by hand."""

from collections.abc import Generator
from contextlib import closing
from functools import partial
from pathlib import Path

from linelens.base.errors import LinelensError, describe
from linelens.config import Config
from linelens.config.differences import is_same, value_at
from linelens.config.store import ConfigStore, Table
from linelens.console.setup.child import Child
from linelens.inspection.plans import Planner
from linelens.models.registry import Registry
from linelens.plugin.discovery import Plugins
from linelens.stations.pending_config import check_config

LOAD_S = 300
_NOT_LOADED = ("sources", "recipes", "recipe", "mode", "deadline_ms", "challenges", "check_frozen")


def open_store(path: Path, home: Path, plugins: Plugins | None = None) -> ConfigStore:
    return ConfigStore(path, partial(_check, home, plugins or Plugins()))


def _check(home: Path, plugins: Plugins, config: Config, old: Table, new: Table) -> None:
    """A file whose models do not load would be refused now, and stop the next start."""
    if old.get("stations") and not config.stations:
        raise LinelensError("the last station cannot be removed")
    check_config(Planner(config, plugins, Registry(home)))
    changed = [
        (name, recipe)
        for name, station in config.stations.items()
        for recipe in station.all_recipes
        if not is_same(_recipe(old, name, recipe), _recipe(new, name, recipe))
    ]
    if changed:
        with closing(Child(_load, config, home, changed)) as child:
            for _ in changed:
                child.next(LOAD_S)


def _recipe(table: Table, station: str, recipe: str) -> object:
    if named := value_at(table, ("stations", station, "recipes", recipe)):
        return named
    own = value_at(table, ("stations", station))
    return isinstance(own, dict) and {key: it for key, it in own.items() if key not in _NOT_LOADED}


def _load(
    config: Config, home: Path, recipes: list[tuple[str, str]]
) -> Generator[None, None, None]:
    from linelens.inspection.pipeline import Pipeline

    planner = Planner(config, Plugins(), Registry(home))
    for station, recipe in recipes:
        plan, pipeline = planner.plan(station, recipe), Pipeline(planner.plugins.inspector)
        for step in plan.steps:
            try:
                pipeline.load(step)
            except Exception as error:
                raise LinelensError(f"{plan.key}.{step.name}: {describe(error)}") from None
        yield
