"""Writes the reference of commands and settings from the code: `make docs`.

A command is described by its docstring and its options' `help`. A setting is described by the
docstring below its field, or by the field's `description`.
"""

import inspect
import json
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, EnumType
from pathlib import Path
from typing import Any, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from linelens.base.docstrings import field_docstrings
from linelens.cli import build_app
from linelens.config import Config
from linelens.plugin.discovery import Plugins
from linelens.sdk import Secret

FOLDER = Path(__file__).parent / "reference"
_NOTE = "<!-- Written by `make docs`. To change this page, edit the code or docs/generate.py. -->"
_OWN_PACKAGES = {"linelens", "linelens_plugins", "linelens_sim"}

_COMMANDS = """\
# Commands

`linelens COMMAND --help` prints the same as this page. Every command exits with 2 when it cannot do
its job."""

_SETTINGS = """\
# Settings

This page lists every key of [`linelens.toml`](#the-configuration), and the keys of each
[inspector](#inspectors), [source](#sources) and [adapter](#adapters).
[Configure an engine](../guides/configuration.md) shows how they fit together.
NAME stands for a name that you choose."""

_INSPECTORS = """\
## Inspectors

Give these keys in an inspection's `settings` and `expect`. On the command line, use
`--set KEY=VALUE` and `--expect KEY=VALUE`."""

_SOURCES = """\
## Sources

Give these keys in a [source's](../guides/sources.md) `settings`."""

_ADAPTERS = """\
## Adapters

Give these keys in an [adapter's](../guides/adapters.md) `settings`."""

_KINDS = {
    "array": "list",
    "boolean": "true or false",
    "integer": "whole number",
    "number": "number",
    "object": "table",
    "string": "text",
}
_BOUNDS = {
    "minimum": "from",
    "exclusiveMinimum": "over",
    "maximum": "up to",
    "exclusiveMaximum": "under",
}


def pages() -> dict[Path, str]:
    blocks = {"commands.md": _commands_page(), "settings.md": _settings_page()}
    return {
        FOLDER / name: "\n\n".join([_NOTE, *filter(None, each)]) + "\n"
        for name, each in blocks.items()
    }


def _commands_page() -> Iterator[str]:
    commands = dict(_commands(typer.main.get_command(build_app()), "linelens"))
    yield _COMMANDS
    index = [
        (f"[`{name}`](#{name.replace(' ', '-')})", command.help.split("\n\n")[0])
        for name, command in commands.items()
    ]
    yield _table(("Command", "Does"), index)
    for name, command in commands.items():
        usage = [_spelling(each) for each in command.params if each.required or _is_argument(each)]
        options = any(not (each.required or _is_argument(each)) for each in command.params)
        yield f"## {name}"
        yield f"```\n{' '.join([name, *usage, *['[OPTIONS]'] * options])}\n```"
        yield _escaped(command.help)
        rows = [
            (f"`{_spelling(each)}`", _option_default(each), each.help or "")
            for each in command.params
        ]
        yield _table(("Argument", "Default", "Means"), rows)


def _commands(command: Any, name: str) -> Iterator[tuple[str, Any]]:
    if hasattr(command, "commands"):
        for word, each in sorted(command.commands.items()):
            yield from _commands(each, f"{name} {word}")
    elif _is_ours(command.callback) and not command.hidden:
        yield name, command


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _spelling(parameter: Any) -> str:
    if _is_argument(parameter):
        if parameter.metavar:
            return str(parameter.metavar)
        name = parameter.name.upper() + "..." * (parameter.nargs == -1)
        return str(name if parameter.required else f"[{name}]")
    flags = " / ".join(parameter.opts + parameter.secondary_opts)
    if parameter.is_flag:
        return flags
    kind = parameter.type_descriptor.annotation
    members: Iterable[Enum] = kind if isinstance(kind, EnumType) else ()
    choices = "|".join(each.value for each in members)
    word = parameter.opts[0].split("-")[-1].upper()
    return f"{flags} {parameter.metavar or choices or word}"


def _option_default(parameter: Any) -> str:
    default = parameter.default
    if parameter.required:
        return "Needed"
    if default is None or default is False:
        return ""
    if default is True:
        return f"`{parameter.opts[0]}`"
    return f"`{default.value if isinstance(default, Enum) else default}`"


def _settings_page() -> Iterator[str]:
    plugins = Plugins()
    yield _SETTINGS
    yield "## The configuration"
    yield from _sections(Config, "", {Secret})
    yield _INSPECTORS
    for name, inspector in _ours(plugins.inspectors):
        yield f"### {name}"
        yield from _keys("Setting", inspector.Settings)
        yield from _keys("Expect", inspector.Expect)
    yield _SOURCES
    for name, source in _ours(plugins.sources):
        yield f"### {name}"
        yield from _keys("Setting", source.Settings)
    yield _ADAPTERS
    for name, adapter in _ours(plugins.adapters):
        yield f"### {name}"
        yield from _keys("Setting", adapter.Settings)


def _sections(model: type[BaseModel], path: str, seen: set[type]) -> Iterator[str]:
    """A table of the configuration, and then each kind of table in it."""
    seen.add(model)
    if path:
        yield f"### {path}"
    yield from _keys("Key", model, introduce=bool(path))
    for key, field in model.model_fields.items():
        named = ".NAME" if get_origin(field.annotation) is dict else ""
        for inner in _models_in(field.annotation):
            if inner not in seen:
                yield from _sections(inner, f"{path}.{key}{named}".lstrip("."), seen)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if get_origin(annotation):
        for each in get_args(annotation):
            yield from _models_in(each)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation


def _keys(heading: str, model: type[BaseModel], introduce: bool = True) -> Iterator[str]:
    if not model.model_fields:
        return
    if introduce and model.__doc__:
        yield _escaped(inspect.cleandoc(model.__doc__))
    schema, docstrings = model.model_json_schema(), field_docstrings(model)
    rows = []
    for name, field in model.model_fields.items():
        key = field.alias or name
        kind = _kind(schema["properties"][key], schema.get("$defs", {}))
        meaning = docstrings.get(name) or field.description or ""
        rows.append((f"`{key}`", kind, _field_default(field), meaning))
    yield _table((heading, "Takes", "Default", "Means"), rows)


def _kind(schema: Mapping[str, Any], definitions: Mapping[str, Any]) -> str:
    """What a JSON Schema allows, in words."""
    if name := schema.get("$ref", "").rpartition("/")[2]:
        if name == Secret.__name__:
            return "[secret](../guides/security.md#secrets)"
        return _kind(definitions[name], definitions)
    if "anyOf" in schema:
        kinds = (_kind(each, definitions) for each in schema["anyOf"] if each != {"type": "null"})
        return " or ".join(dict.fromkeys(kinds))
    if "enum" in schema:
        return " or ".join(f"`{each}`" for each in schema["enum"])
    if schema.get("format") == "date-time":
        return "date and time"
    bounds = [f"{word} {schema[key]:,.10g}" for key, word in _BOUNDS.items() if key in schema]
    return ", ".join([_KINDS.get(schema.get("type", ""), "anything"), *bounds])


def _field_default(field: FieldInfo) -> str:
    if field.is_required():
        return "Needed"
    # What a factory gives may depend on the machine, so the description says it.
    if field.default_factory or field.default in (None, [], {}):
        return ""
    return f"`{json.dumps(field.default, default=str)}`"


def _ours(things: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [(name, things[name]) for name in sorted(things) if _is_ours(things[name])]


def _is_ours(thing: object) -> bool:
    """So that other plugins in this environment stay out of the manual."""
    return thing.__module__.partition(".")[0] in _OWN_PACKAGES


def _table(head: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [_row(row) for row in rows]
    return "\n".join([_row(head), "|---" * len(head) + "|", *lines]) if lines else ""


def _row(cells: tuple[str, ...]) -> str:
    texts = (_escaped(" ".join(cell.split())).replace("|", r"\|") for cell in cells)
    return f"| {' | '.join(texts)} |"


def _escaped(text: str) -> str:
    """Outside code, Markdown would take `<id>` for an HTML tag."""
    parts = text.split("`")
    parts[::2] = [part.replace("<", r"\<") for part in parts[::2]]
    return "`".join(parts)


if __name__ == "__main__":
    for page, content in pages().items():
        page.write_text(content, encoding="utf-8")
