"""How two states of a configuration differ, key by key."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

Key = tuple[str, ...]


class Difference(NamedTuple):
    key: Key
    old: Any
    """None where the key was not set: TOML has no such value."""
    new: Any


def differences(old: Any, new: Any, key: Key = ()) -> Iterator[Difference]:
    tables = [each for each in (old, new) if each is not None]
    if any(tables) and all(isinstance(each, Mapping) for each in tables):
        old, new = old or {}, new or {}
        for name in {**new, **old}:
            yield from differences(old.get(name), new.get(name), (*key, name))
    elif not is_same(old, new):
        yield Difference(key, old, new)


def is_same(one: Any, other: Any) -> bool:
    """As `==`, but true is not 1, and nan is nan."""
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return one.keys() == other.keys() and all(is_same(one[it], other[it]) for it in one)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(is_same, one, other))
    if isinstance(one, bool) != isinstance(other, bool):
        return False
    return bool(one == other or (one != one and other != other))


def value_at(table: Any, key: Key) -> Any:
    for name in key:
        table = table.get(name) if isinstance(table, Mapping) else None
    return table
