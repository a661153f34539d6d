"""What a browser may see of a station's table, and what it may put there.

A hand edit may name any file and any secret. Whoever is at the console may not: with a secret's
place and a camera's address, they could have the engine send them any file.
"""

import copy
import re
from collections.abc import Collection, Iterator
from pathlib import PurePath
from typing import Any, NamedTuple

from pydantic import BaseModel, SecretBytes, SecretStr
from pydantic_core import to_jsonable_python

from linelens.base.validation import takes_any_key
from linelens.config.differences import Key, is_same, value_at
from linelens.config.store import Table
from linelens.config.values import Secret
from linelens.console.link import Denied
from linelens.console.setup.forms import classes_in, field_at, holds
from linelens.console.setup.places import Places
from linelens.plugin.discovery import Plugins

HIDDEN = "(hidden)"
_PRIVATE_KEY = re.compile(r"passw|pwd|secret|token|credential|(^|_|api)key$|ur[il]$|dsn", re.I)
_LOGIN = re.compile(r"://[^/]*@")
_LIKE_A_PATH = re.compile(r"^\s*([/~]|(file|ipc|unix|sqlite):)|(^|/)(\.\.(/|$)|\.\w[^/]*/)", re.I)
_UNWRITABLE = re.compile(r"[\0\ud800-\udfff]")
_MOST_DEPTH = 12


class _Section(NamedTuple):
    """A table whose keys a plugin defines."""

    key: Key
    plugin: Any
    model: type[BaseModel] | None
    values: Table
    files: Collection[str] = ()

    @property
    def of_source(self) -> bool:
        return self.key[0] == "sources"

    def annotation(self, name: str) -> Any:
        field = field_at(self.model, name) if self.model else None
        return field.annotation if field else Any

    def is_private(self, name: str) -> bool:
        if self.model is None or holds(self.annotation(name), SecretStr, SecretBytes, Secret):
            return True
        is_misspelt = not (field_at(self.model, name) or takes_any_key(self.model))
        return self.key[-1] == "settings" and (
            is_misspelt or _looks_private(name, self.values[name])
        )


def shown(station: Any, plugins: Plugins) -> Any:
    """As JSON, with no secret."""
    table = to_jsonable_python(station, inf_nan_mode="strings")
    for section in _sections(table, plugins):
        section.values.update({it: HIDDEN for it in section.values if section.is_private(it)})
    return table


def has_secrets(station: Any, plugins: Plugins) -> bool:
    return any(it.is_private(name) for it in _sections(station, plugins) for name in it.values)


def vetted(given: Table, old: Table, plugins: Plugins, places: Places) -> Table:
    """`given` is `shown(old)` after an edit. Whatever it has not changed stays as it was."""
    table = _as_before(given, old, 0)
    if not is_same(table.get("subscribe"), old.get("subscribe")):
        raise _refusal(("subscribe",), "this can be changed only in the file")
    before = {each.key: each for each in _sections(old, plugins)}
    for section in _sections(table, plugins):
        earlier = before.get(section.key)
        earlier = earlier if earlier and earlier.plugin == section.plugin else None
        _vet_secrets(section, earlier.values if earlier else {})
        alike = [it.values for it in before.values() if it.plugin == section.plugin]
        for name, value in section.values.items():
            if not any(is_same(value, each.get(name)) for each in alike):
                _vet_paths(section, name, places)
    known = {file for _, file in _references(old)}
    for key, file in _references(table):
        if file not in known and (refusal := places.refusal(file, for_source=False)):
            raise _refusal(key, f"{file[:200]}: {refusal}")
    return dict(table)


def named_references(station: Any) -> set[str]:
    return {file for _, file in _references(station)}


def _as_before(given: Any, old: Any, depth: int) -> Any:
    """JSON has no dates, and TOML no null."""
    if depth > _MOST_DEPTH:
        raise Denied("bad-request", "the station's table is nested too deeply")
    if old is not None and is_same(given, to_jsonable_python(old, inf_nan_mode="strings")):
        return copy.deepcopy(old)
    if isinstance(given, dict):
        pairs = ((key, it) for key, it in given.items() if it is not None)
        return {_text(key): _as_before(it, value_at(old, (key,)), depth + 1) for key, it in pairs}
    if isinstance(given, list):
        return [_as_before(each, None, depth + 1) for each in given]
    if given is None:
        raise Denied("bad-request", "a list cannot hold null")
    return _text(given) if isinstance(given, str) else given


def _text(text: str) -> str:
    if _UNWRITABLE.search(text):
        raise Denied("bad-request", f"{text[:100]!a} has a character that cannot be saved")
    return text


def _vet_secrets(section: _Section, old: Table) -> None:
    values = section.values
    kept = [name for name, value in values.items() if value == HIDDEN]
    for name in kept:
        if name not in old:
            raise _refusal((*section.key, name), "a secret cannot be copied; enter it again")
        values[name] = old[name]
    changed = [it for it in values | old if not is_same(values.get(it), old.get(it))]
    for name in values.keys() - kept:
        if holds(section.annotation(name), Secret):
            raise _refusal((*section.key, name), "where a secret is can be said only in the file")
    for name in changed if kept else ():
        # Any text may be the address that the secret goes to.
        if "port" in name or any(_texts([values.get(name), old.get(name)], Any)):
            problem = f"to change this, enter {' and '.join(kept)} again, or edit the file"
            raise _refusal((*section.key, name), problem)


def _vet_paths(section: _Section, name: str, places: Places) -> None:
    value, annotation = section.values[name], section.annotation(name)
    if name in section.files and isinstance(value, str):
        annotation = PurePath
    for text, is_path in _texts(value, annotation):
        if not is_path and section.key[-1] == "settings":
            is_path = bool(_LIKE_A_PATH.search(text)) or places.is_file(text)
            if is_path and re.match(r"\s|\w+:", text):
                raise _refusal((*section.key, name), "this can be set only in the file")
        if is_path and (refusal := places.refusal(text, section.of_source)):
            raise _refusal((*section.key, name), f"{text[:200]}: {refusal}")


def _texts(value: Any, annotation: Any) -> Iterator[tuple[str, bool]]:
    """Each with whether it is declared to be a path."""
    if isinstance(value, str):
        yield value, holds(annotation, PurePath)
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each, annotation)
    elif isinstance(value, dict):
        models = [it for it in classes_in(annotation) if issubclass(it, BaseModel)]
        for key, each in value.items():
            fields = [field for it in models if (field := field_at(it, key))]
            for inner in [it.annotation for it in fields] or [annotation]:
                yield from _texts(each, inner)


def _looks_private(name: str, value: Any) -> bool:
    if isinstance(value, dict):
        return any(_looks_private(f"{name}_{key}", it) for key, it in value.items())
    if isinstance(value, list):
        return any(_looks_private(name, each) for each in value)
    if isinstance(value, bool):
        return False
    return bool(_PRIVATE_KEY.search(name) or _LOGIN.search(str(value)))


def _sections(station: Any, plugins: Plugins) -> Iterator[_Section]:
    for name, source in _tables(station, "sources"):
        kind = plugins.sources.get(str(plugin := source.get("source")))
        if isinstance(values := source.get("settings"), dict):
            yield _Section(
                ("sources", name, "settings"), plugin, kind.Settings if kind else None, values
            )
    for recipe_key, recipe in _recipes(station):
        for name, each in _tables(recipe, "inspections"):
            inspector = plugins.inspectors.get(str(plugin := each.get("inspector")))
            key = *recipe_key, "inspections", name
            if isinstance(values := each.get("settings"), dict):
                yield _Section(
                    (*key, "settings"), plugin, inspector.Settings if inspector else None, values
                )
            if inspector and isinstance(values := each.get("expect"), dict):
                files = inspector.file_keys
                yield _Section((*key, "expect"), plugin, inspector.Expect, values, files)


def _references(station: Any) -> Iterator[tuple[Key, str]]:
    for key, recipe in _recipes(station):
        for file, _ in _texts(value_at(recipe, ("reference",)), Any):
            yield (*key, "reference"), file


def _recipes(station: Any) -> Iterator[tuple[Key, Any]]:
    yield (), station
    for name, recipe in _tables(station, "recipes"):
        yield ("recipes", name), recipe


def _tables(table: Any, key: str) -> Iterator[tuple[str, Table]]:
    if isinstance(inner := value_at(table, (key,)), dict):
        yield from ((name, each) for name, each in inner.items() if isinstance(each, dict))


def _refusal(key: Key, problem: str) -> Denied:
    return Denied("bad-request", f"{'.'.join(key)}: {problem}")
