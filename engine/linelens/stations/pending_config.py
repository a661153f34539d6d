"""A configuration, checked as far as that can be done without loading a model."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from xxhash import xxh32_hexdigest

from linelens.base.errors import LinelensError, describe
from linelens.base.validation import validate
from linelens.config import Config
from linelens.config.users import check_reach
from linelens.inspection.plans import Plan, Planner

HIDDEN = "hidden "
# Equipment's settings may hold a password anywhere, as in a camera's address.
_PRIVATE = re.compile(
    r"(^(sinks|adapters)|\.sources)\..*\.settings\.|(password|secret|token|api_?key|url)[^.]*$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class PendingConfig:
    planner: Planner
    plans: dict[str, dict[str, Plan]]
    """By station and recipe."""
    triggered: dict[str, set[str]]
    """By station, the sources that take triggers."""
    settings: dict[str, str]
    """Each key that is set, and each file that an inspection uses, for the record of edits."""

    @property
    def config(self) -> Config:
        return self.planner.config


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
    triggered = {name: _triggered(name, planner) for name in config.stations}
    every = [plan for own in plans.values() for plan in own.values()]
    secrets = {
        f"{p.key}.{s.name}.settings.{it}" for p in every for s in p.steps for it in s.secrets
    }
    keys = dict(_flatten(config.model_dump(mode="json", exclude_defaults=True), secrets))
    steps = (step for plan in every for step in plan.steps)
    keys |= {f"the file {name}": it[:12] for step in steps for name, it in step.file_hashes.items()}
    return PendingConfig(planner, plans, triggered, keys)


def _flatten(value: Any, secrets: set[str], key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value:
        for name, inner in value.items():
            yield from _flatten(inner, secrets, f"{key}.{name}" if key else name)
        return
    text = json.dumps(value, ensure_ascii=False)
    # Enough of a hash to notice an edit, and too little to find a password by.
    is_private = key in secrets or _PRIVATE.search(key)
    yield key, HIDDEN + xxh32_hexdigest(text.encode())[:5] if is_private else text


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
