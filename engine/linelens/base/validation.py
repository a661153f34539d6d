"""Checks what users write against a pydantic model, with errors that name the key."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from linelens.base.errors import LinelensError, suggest

Model = TypeVar("Model", bound=BaseModel)


def validate(model: type[Model], values: Mapping[str, Any], where: str = "") -> Model:
    """Build `model` from `values`. Unknown keys are faults, unless the model allows extras."""
    try:
        return model.model_validate(values, extra=None if takes_any_key(model) else "forbid")
    except ValidationError as error:
        raise LinelensError("\n".join(_faults(model, error, where))) from None


def takes_any_key(model: type[BaseModel]) -> bool:
    return model.model_config.get("extra") == "allow"


def _faults(model: type[BaseModel], error: ValidationError, where: str) -> Iterator[str]:
    for fault in error.errors():
        path = [str(part) for part in fault["loc"] if part != "[key]"]
        if fault["type"] == "extra_forbidden":
            problem = f"unknown key; {suggest(path[-1], _keys_at(model, path[:-1]))}"
        elif fault["type"] == "missing":
            problem = "this key is needed"
        else:
            problem = fault["msg"].removeprefix("Value error, ")
        key = ".".join([where, *path] if where else path)
        yield f"{key}: {problem}" if key else problem


def _keys_at(kind: Any, path: list[str]) -> list[str]:
    if get_origin(kind) in (dict, list):
        return _keys_at(get_args(kind)[-1], path[1:])
    if not (isinstance(kind, type) and issubclass(kind, BaseModel)):
        return [key for member in get_args(kind) for key in _keys_at(member, path)]
    if not path:
        return list(kind.model_fields)
    field = kind.model_fields.get(path[0])
    return _keys_at(field.annotation, path[1:]) if field else []
