"""Checks what users write against a pydantic model, with errors that name the key."""

import json
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from linelens.base.errors import LinelensError, suggest

Model = TypeVar("Model", bound=BaseModel)

# What a web page or a word processor puts in place of a space or a quote.
_PASTED = re.compile(r"[\xa0\u200b\u2018\u2019\u201c\u201d]")


def validate(model: type[Model], values: Mapping[str, Any], where: str = "") -> Model:
    """Build `model` from `values`. Unknown keys are faults, unless the model allows extras."""
    try:
        return model.model_validate(values, extra=None if takes_any_key(model) else "forbid")
    except ValidationError as error:
        raise LinelensError("\n".join(_faults(model, error, where))) from None


def takes_any_key(model: type[BaseModel]) -> bool:
    return model.model_config.get("extra") == "allow"


def read_table(path: Path) -> dict[str, Any]:
    """A TOML file, or a JSON one if its name says so."""
    from charset_normalizer import from_bytes

    text = ""
    try:
        # Both formats are Unicode. A guess among code pages would garble a label in silence.
        if (
            match := from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16"]).best()
        ) is None:
            raise LinelensError(f"{path} is not Unicode text; save it as UTF-8")
        text = str(match)
        table = json.loads(text) if path.suffix.lower() == ".json" else tomllib.loads(text)
    except OSError as error:
        raise LinelensError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        pasted = _PASTED.search(text)
        hint = f"; note that it has a {unicodedata.name(pasted[0]).lower()}" if pasted else ""
        raise LinelensError(f"{path}: {error}{hint}") from None
    if not isinstance(table, dict):
        raise LinelensError(f"{path}: expected keys and values")
    return table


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
