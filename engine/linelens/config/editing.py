"""Brings a TOML text in line with a table, and leaves the rest of it as it was typed."""

import re
import tomllib
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from linelens.base.errors import LinelensError
from linelens.config.differences import is_same

_ON_ONE_LINE = ("settings", "expect")
_HEADING = re.compile(r"^((?:[ \t]*#.*\n(?:[ \t]*\n)*)+)([ \t]*\[[^\[\]\n,]+\].*\n)", re.MULTILINE)


def edited(text: str, wanted: Mapping[str, Any]) -> str:
    """`text`, with the fewest changes that make it read as `wanted`."""
    plain = text.replace("\r\n", "\n")
    plain += "\n" if plain and not plain.endswith("\n") else ""
    old = tomllib.loads(plain)
    if is_same(old, wanted):
        return text
    # Among dotted keys, tomlkit may put a new heading where it swallows the lines after it.
    for inline in (False, True):
        with suppress(TOMLKitError, ValueError, TypeError, KeyError):
            document = tomlkit.parse(_HEADING.sub(r"\2", plain))
            _merge(document, old, wanted, inline)
            result = _with_headings(document.as_string(), plain)
            if is_same(tomllib.loads(result), wanted):
                return result.replace("\n", "\r\n") if "\r\n" in text else result
    raise LinelensError("this change cannot be written into the file as it is laid out")


def _merge(
    table: MutableMapping[str, Any], old: Mapping[str, Any], new: Mapping[str, Any], inline: bool
) -> None:
    inline = inline or isinstance(table, InlineTable)
    for key, value in new.items():
        if key in old and is_same(old[key], value):
            continue
        if value and isinstance(value, dict) and isinstance(old.get(key), dict):
            _merge(table[key], old[key], value, inline)
            continue
        if isinstance(old.get(key), dict):
            del table[key]
        table[key] = _item(value, inline or key in _ON_ONE_LINE)
    for key in old.keys() - new.keys():
        del table[key]


def _item(value: Any, inline: bool) -> Any:
    if isinstance(value, list | tuple):
        array = tomlkit.array()
        array.extend(_item(each, True) for each in value)
        return array
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table() if inline else tomlkit.table()
    for key, each in value.items():
        table[key] = _item(each, inline or key in _ON_ONE_LINE)
    return table


def _with_headings(text: str, original: str) -> str:
    """tomlkit counts the comment above a heading to the table before, and would move or drop it."""
    text, loose = f"\n{text}", ""
    for found in _HEADING.finditer(original):
        comment, heading = found.groups()
        if f"\n{heading}" in text:
            text, loose = text.replace(f"\n{heading}", f"\n{loose}{comment}{heading}", 1), ""
        else:  # What stood right above a table that is gone goes with it.
            loose += "".join(comment.rpartition("\n\n")[:2])
    return text[1:] + loose
