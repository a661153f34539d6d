"""Brings a TOML text in line with a table, and leaves the rest of it as it was typed."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import product
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from linelens.base.errors import LinelensError
from linelens.config.differences import Key, is_same, value_at

_CANNOT = "this change cannot be written into the file as it is laid out"
_GONE_WRONG = TOMLKitError, ValueError, TypeError, LookupError
_ON_ONE_LINE = ("settings", "expect")
_HEADING = re.compile(r"^((?:[ \t]*#.*\n(?:[ \t]*\n)*)+)([ \t]*\[[^\[\]\n,]+\].*\n)", re.MULTILINE)


def edited(text: str, wanted: Mapping[str, Any]) -> str:
    """`text`, with the fewest changes that make it read as `wanted`."""
    plain = text.replace("\r\n", "\n")
    plain += "\n" if plain and not plain.endswith("\n") else ""
    if is_same(table := tomllib.loads(plain), wanted):
        return text
    result = _HEADING.sub(r"\2", plain)
    for key, value in list(_steps(table, wanted, ())):
        _put(table, key, value)
        result = _with(result, key, table)
    if not is_same(tomllib.loads(result := _with_headings(result, plain)), wanted):
        raise LinelensError(_CANNOT)
    return result.replace("\n", "\r\n") if "\r\n" in text else result


def _steps(old: Any, new: Any, key: Key) -> Iterator[tuple[Key, Any]]:
    """Each key with its new value, or with None. Additions come first, so no table runs empty."""
    if isinstance(old, dict) and isinstance(new, Mapping) and (new or not key):
        for name in {**new, **old}:
            yield from _steps(old.get(name), new.get(name), (*key, name))
    elif not is_same(old, new):
        yield key, new


def _with(text: str, key: Key, wanted: Mapping[str, Any]) -> str:
    """tomlkit can go wrong among dotted keys and scattered tables, so each try is read back."""
    for length in range(len(key), 0, -1):
        for result in _tries(text, key[:length], value_at(wanted, key[:length])):
            # To write a whole outer table anew is the last resort, and may cost no comment.
            if _reads_as(result, wanted) and (length == len(key) or "#" not in _lost(text, result)):
                return result
    raise LinelensError(_CANNOT)


def _tries(text: str, key: Key, value: Any) -> Iterator[str]:
    with suppress(*_GONE_WRONG):
        document = tomlkit.parse(text)
        tables = (value_at(document, key[:length]) for length in range(len(key)))
        inline = key[-1] in _ON_ONE_LINE or any(isinstance(it, InlineTable) for it in tables)
        _put(document, key, None if value is None else _item(value, inline))
        yield document.as_string()
    before = text
    with suppress(*_GONE_WRONG):
        if value_at(document := tomlkit.parse(text), key) is not None:
            _put(document, key, None)
        yield (text := document.as_string())
    if value is None:
        return
    starts = [found.start() for found in re.finditer(r"^[ \t]*\[", text, re.MULTILINE)]
    gap = os.path.commonprefix([before, text]).rfind("\n") + 1  # noqa: RUF071 - these are texts.
    for at, skipped in product([gap, *starts, len(text)], range(len(key))):
        line = f"{tomlkit.key(key[skipped:]).as_string()} = {_item(value, True).as_string()}\n"
        yield text[:at] + line + text[at:]
    if isinstance(value, dict):
        yield f"{text}\n[{tomlkit.key(key).as_string()}]\n" + "".join(
            tomlkit.dumps({name: _item(each, True)}) for name, each in value.items()
        )


def _lost(text: str, result: str) -> str:
    return "".join(set(text.splitlines()) - set(result.splitlines()))


def _reads_as(text: str, wanted: Mapping[str, Any]) -> bool:
    """The order of the stations counts, since a PLC knows them by number."""
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return False
    return is_same(table, wanted) and [*table.get("stations", ())] == [*wanted.get("stations", ())]


def _put(table: Any, key: Key, value: Any) -> None:
    if value is None:
        del value_at(table, key[:-1])[key[-1]]
    else:
        value_at(table, key[:-1])[key[-1]] = value


def _item(value: Any, inline: bool) -> Any:
    if isinstance(value, list | tuple):
        array = tomlkit.array()
        array.extend(_item(each, True) for each in value)
        return array
    if not isinstance(value, dict):
        return tomlkit.item(value)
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
