"""Describes a plugin's settings and expectation, so that the page can make a form of them."""

import inspect
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, SecretBytes, SecretStr, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from linelens.base.docstrings import field_docstrings
from linelens.config.values import Secret

_SIMPLE = {"boolean": "yes-no", "integer": "integer", "number": "number", "string": "text"}
_MOST_DEPTH = 3


class FormField(BaseModel):
    name: str
    kind: str
    """Which control it gets in `static/setup/form.js`."""
    help: str = ""
    required: bool = False
    default: Any = None
    choices: list[Any] = []
    """All that is allowed for a `choice`; examples for a `text`."""
    least: float | None = None
    most: float | None = None
    fields: list["FormField"] = []


def form_of(model: type[BaseModel], files: Collection[str] = (), depth: int = 0) -> list[FormField]:
    docs, form = field_docstrings(model), []
    for name, field in model.model_fields.items():
        found = _described(key_of(name, field), field, name in files, depth)
        found.help = " ".join((docs.get(name) or field.description or "").split())
        found.required = field.is_required()
        if not found.required and found.kind != "secret":
            with suppress(Exception):  # A plugin's default may be anything.
                found.default = to_jsonable_python(field.get_default(call_default_factory=True))
        form.append(found)
    return form


def about(kind: type) -> str:
    return inspect.cleandoc(kind.__doc__ or "").partition("\n\n")[0]


def key_of(name: str, field: FieldInfo) -> str:
    return field.validation_alias if isinstance(field.validation_alias, str) else name


def field_at(model: type[BaseModel], key: str) -> FieldInfo | None:
    fields = model.model_fields.items()
    return next((field for name, field in fields if key in (name, key_of(name, field))), None)


def classes_in(annotation: Any) -> Iterator[type]:
    """Those of a union's members and a container's items, but not of a model's fields."""
    if isinstance(annotation, type) and not get_args(annotation):
        yield annotation
    elif get_origin(annotation) is not Literal:
        for each in get_args(annotation):
            yield from classes_in(each)


def holds(annotation: Any, *kinds: type, depth: int = 0) -> bool:
    """Whether a value of one of these kinds can stand anywhere in it."""
    for each in classes_in(annotation):
        if issubclass(each, kinds):
            return True
        if issubclass(each, BaseModel) and depth < 2 * _MOST_DEPTH:
            inner = each.model_fields.values()
            if any(holds(it.annotation, *kinds, depth=depth + 1) for it in inner):
                return True
    return False


def _described(name: str, field: FieldInfo, is_file: bool, depth: int) -> FormField:
    annotation: Any = field.annotation
    classes = set(classes_in(annotation)) - {type(None)}
    if is_file or holds(annotation, Secret):
        return FormField(name=name, kind="file" if is_file else "locked")
    if classes and classes <= {SecretStr, SecretBytes}:
        return FormField(name=name, kind="secret")
    members = _members(Annotated[annotation, *field.metadata] if field.metadata else annotation)
    kinds = {each.get("type") for each in members}
    if members and all("enum" in each or "const" in each for each in members):
        choices = [it for each in members for it in each.get("enum") or [each["const"]]]
        return FormField(name=name, kind="choice", choices=choices)
    if kinds == {"string"} and holds(annotation, PurePath):
        return FormField(name=name, kind="path")
    if kinds and kinds <= _SIMPLE.keys():
        only = members[0]
        return FormField(
            name=name,
            kind=_SIMPLE[only["type"]] if len(members) == 1 else "either",
            choices=field.examples or [],
            least=only.get("minimum", only.get("exclusiveMinimum")),
            most=only.get("maximum", only.get("exclusiveMaximum")),
        )
    if kinds == {"array"} and members[0].get("items", {}).get("type") == "string":
        return FormField(name=name, kind="texts")
    is_one = len(members) == len(classes) == 1 and "properties" in members[0]
    if is_one and depth < _MOST_DEPTH and issubclass(inner := classes.pop(), BaseModel):
        return FormField(name=name, kind="group", fields=form_of(inner, depth=depth + 1))
    return FormField(name=name, kind="json")


def _members(annotation: Any) -> list[dict[str, Any]]:
    """The JSON Schema of each member of a union but None. None at all if it has no schema."""
    try:
        schema = TypeAdapter(annotation).json_schema()
    except Exception:
        return []
    known = schema.get("$defs", {})
    members = (
        known.get(each.get("$ref", "").rpartition("/")[2], each)
        for each in schema.get("anyOf", [schema])
    )
    return [each for each in members if each.get("type") != "null"]
