"""A configuration, checked as far as that can be done without loading a model."""

from dataclasses import dataclass
from typing import Any

from linelens.base.errors import LinelensError, describe
from linelens.base.validation import validate
from linelens.config import Config
from linelens.config.users import check_reach
from linelens.inspection.plans import Plan, Planner


@dataclass(frozen=True)
class PendingConfig:
    planner: Planner
    plans: dict[str, dict[str, Plan]]
    """By station and recipe."""
    triggered: dict[str, set[str]]
    """By station, the sources that take triggers."""

    @property
    def config(self) -> Config:
        return self.planner.config

    @property
    def files(self) -> dict[str, str]:
        """The start of the SHA-256 of each file that an inspection uses, by name."""
        steps = (it for own in self.plans.values() for plan in own.values() for it in plan.steps)
        return {name: it[:12] for step in steps for name, it in step.file_hashes.items()}


def check_config(planner: Planner) -> PendingConfig:
    config = planner.config
    check_reach(config.console, planner.registry.home)
    for name, sink in config.sinks.items():
        _checked(f"sinks.{name}.", "sink", sink, planner)
    recipes = {name: list(station.all_recipes) for name, station in config.stations.items()}
    for name, adapter in config.adapters.items():
        kind, settings = _checked(key := f"adapters.{name}.", "adapter", adapter, planner)
        try:
            kind.check_settings(settings, recipes)
        except Exception as error:
            raise LinelensError(describe(error)).under(f"{key}settings: ") from None
    plans = {
        name: {recipe: planner.plan(name, recipe) for recipe in station.all_recipes}
        for name, station in config.stations.items()
    }
    return PendingConfig(
        planner, plans, {name: _triggered(name, planner) for name in config.stations}
    )


def _triggered(station: str, planner: Planner) -> set[str]:
    by_view: dict[str, str] = {}
    for name, source in planner.config.stations[station].sources.items():
        key = f"stations.{station}.sources.{name}."
        kind, settings = _checked(key, "source", source, planner)
        if kind.takes_triggers(settings) and by_view.setdefault(source.view or "", name) != name:
            raise LinelensError(f"{key}view: give each triggered camera a view of its own")
    return set(by_view.values())


def _checked(key: str, role: str, config: Any, planner: Planner) -> tuple[Any, Any]:
    """The class of a source, adapter or sink, and its settings."""
    try:
        kind = getattr(planner.plugins, role)(getattr(config, role))
    except LinelensError as error:
        raise error.under(f"{key}{role}: ") from None
    try:
        return kind, validate(kind.Settings, config.settings, "settings")
    except Exception as error:  # A plugin's validator may raise anything.
        raise LinelensError(describe(error)).under(key) from None
