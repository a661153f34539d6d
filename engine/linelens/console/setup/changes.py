"""The difference between two revisions, as far as it may be shown."""

from typing import Any

from pydantic import BaseModel, Field
from pydantic_core import to_jsonable_python

from linelens.config.differences import Key, differences, value_at
from linelens.config.store import Table
from linelens.console.setup.vetting import HIDDEN, shown
from linelens.plugin.discovery import Plugins

_PLAIN = ("stations", "engine", "workers", "journal", "kept", "commands", "routes", "setup")
_PLAIN_KEYS = ("role", "listen", "prefix", "adapter", "sink", "allow")


class KeyChange(BaseModel):
    key: list[str]
    old: Any = Field(description="Null where it was not set, and `(hidden)` for a secret.")
    new: Any


def changes(old: Table, new: Table, plugins: Plugins) -> list[KeyChange]:
    sides = [_without_secrets(each, plugins) for each in (old, new)]
    found = {}
    for key, _, _ in differences(old, new):
        key = next((it for it in _starts(key) if HIDDEN in _at(sides, it)), key)
        values = _at(sides, key)
        if HIDDEN in values or not _may_show(key, values):
            values = [None if it is None else HIDDEN for it in values]
        found[key] = KeyChange(key=list(key), old=values[0], new=values[1])
    return list(found.values())


def _without_secrets(table: Table, plugins: Plugins) -> Any:
    plain = to_jsonable_python(table, inf_nan_mode="strings")
    if isinstance(stations := plain.get("stations"), dict):
        plain["stations"] = {name: shown(each, plugins) for name, each in stations.items()}
    return plain


def _may_show(key: Key, values: list[Any]) -> bool:
    """Elsewhere, any text may be a secret, or say where one is."""
    is_plain = key[-1] in _PLAIN_KEYS or all(isinstance(it, int | float | None) for it in values)
    return key[0] in _PLAIN or (is_plain and "settings" not in key)


def _starts(key: Key) -> list[Key]:
    return [key[:length] for length in range(1, len(key))]


def _at(tables: list[Any], key: Key) -> list[Any]:
    return [value_at(each, key) for each in tables]
