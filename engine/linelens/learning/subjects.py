"""The models of a line, and whether each can be retrained."""

from typing import Any

from pydantic import BaseModel

from linelens.base.errors import LinelensError, suggest
from linelens.inspection.steps import find_model
from linelens.learning.line import Line, Place
from linelens.models.registry import Record, StoredModel
from linelens.plugin.inspector import DatasetKind, Inspector


class Subject(BaseModel):
    model: str
    inspector: str
    inspections: list[Place]
    labels: list[str]
    learns_from: DatasetKind | None
    why_not: str | None
    record: Record | None
    """None while its station runs the shipped model."""


def subjects(line: Line) -> list[Subject]:
    found = []
    for name, users in line.users.items():
        kind = _kind(line, name)
        registry, model = line.planner.registry, active_model(line, name)
        named = model and kind.learns_from == "classes"
        found.append(
            Subject(
                model=name,
                inspector=kind.name,
                inspections=list(users),
                labels=model.open().manifest.labels if model and named else [],
                learns_from=kind.learns_from,
                why_not=_why_not(line, name),
                record=registry.record(name) if registry.stamp(name) else None,
            )
        )
    return found


def active_model(line: Line, name: str) -> StoredModel | None:
    """Of a name that the line uses. Until the first retrain, that may be a shipped model."""
    registry = line.planner.registry
    return find_model(_kind(line, name), name if registry.stamp(name) else None, registry)


def model_to_retrain(line: Line, name: str) -> str:
    """A station's name will do, if it has only one model."""
    users = line.users
    here = [each for place, each in line.inspections() if place.station == name]
    own = [model for model, places in users.items() if any(p.station == name for p in places)]
    if name not in users and not own:
        if here:
            raise LinelensError(_cannot_learn(here[0].inspector))
        raise LinelensError(f"no station uses a model {name!r}; {suggest(name, users)}")
    if name not in users and len(own) > 1:
        raise LinelensError(f"{name} has several models; name one of {', '.join(own)}")
    model = name if name in users else own[0]
    if why_not := _why_not(line, model):
        raise LinelensError(why_not)
    return model


def _why_not(line: Line, name: str) -> str | None:
    if not (kind := _kind(line, name)).learns_from:
        return _cannot_learn(kind.name)
    model = active_model(line, name)
    return None if not model or kind.can_retrain(model.open()) else _cannot_learn(name)


def _cannot_learn(name: str) -> str:
    return f"{name} cannot be retrained from reviews; use `linelens train` on a dataset"


def _kind(line: Line, model: str) -> type[Inspector[Any, Any]]:
    return line.planner.plugins.inspector(next(iter(line.users[model].values())).inspector)
