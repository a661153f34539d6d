"""The one way in which a program edits the configuration file."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from linelens.base.commands import Refused
from linelens.base.errors import LinelensError
from linelens.config import Config, make_config
from linelens.config.differences import Key, is_same, value_at
from linelens.config.editing import edited
from linelens.config.revisions import Revision, Revisions
from linelens.data.toml import parse_table

Table = dict[str, Any]
Check = Callable[[Config, Table, Table], None]
"""Gets the edited configuration, and the file's table before and after. It raises to refuse."""


class Conflict(Refused):
    def __init__(self, now: Revision) -> None:
        who = now.by or "an edit by hand"
        said = f"this was changed meanwhile, last in revision {now.number} by {who}"
        super().__init__("conflict", f"{said}; nothing was saved")


class ConfigStore:
    """Any thread or process may use one. Its methods wait for the disk, and for `check`."""

    def __init__(self, path: Path, check: Check) -> None:
        self.revisions = Revisions(path)
        self.path = self.revisions.path
        self._check = check

    def read(self) -> Revision:
        return self.revisions.current()

    def save(
        self,
        change: Callable[[Table], object],
        *,
        by: str,
        note: str = "",
        base: int | None = None,
        within: Key = (),
    ) -> Revision:
        """`change` alters the table of the whole file. It is called again if another save cuts in.

        `base` is the revision that the editor saw. If the table at `within` has changed since,
        this raises `Conflict`.
        """

        def text_of(now: Revision) -> str:
            change(table := now.table)
            return edited(now.text, table)

        return self._save(text_of, by, note, base, within)

    def restore(self, number: int, *, by: str, base: int | None = None, keep: Key = ()) -> Revision:
        """Save an earlier text anew. The top-level keys in `keep` stay as they are now."""
        if not (old := self.revisions.get(number)):
            raise Refused("not-found", f"there is no revision {number}")

        def text_of(now: Revision) -> str:
            table = {key: it for key, it in old.table.items() if key not in keep}
            kept = self.last_valid(now.number, having=("stations", *keep))
            return edited(old.text, table | {key: kept[key] for key in keep if key in kept})

        return self._save(text_of, by, f"restored revision {number}", base, ())

    def valid(self, revision: Revision) -> Table:
        """Its table. Raises if an edit by hand has left a mistake in it."""
        make_config(revision.table, self.path)
        return revision.table

    def last_valid(self, newest: int, having: Key = ()) -> Table:
        """A file with none of the keys in `having` counts as one that was emptied by mistake."""
        for number in range(newest, 0, -1):
            with suppress(LinelensError):
                if revision := self.revisions.get(number):
                    table = self.valid(revision)
                    if not having or table.keys() & having:
                        return table
        return {}

    def require_unchanged(self, now: Revision, base: int | None, within: Key) -> None:
        if base is None or base == now.number:
            return
        tables = _table(self.revisions.get(base)), _table(now)
        if not within or None in tables or not is_same(*(value_at(it, within) for it in tables)):
            raise Conflict(now)

    def require_writable(self) -> None:
        if self.path.suffix.lower() == ".json":
            raise LinelensError(f"{self.path.name} is JSON, and only a TOML file can be edited")
        if self.path.exists() and not os.access(self.path, os.W_OK):
            raise LinelensError(f"{self.path} is read-only")

    def _save(
        self, text_of: Callable[[Revision], str], by: str, note: str, base: int | None, within: Key
    ) -> Revision:
        self.require_writable()
        while True:
            self.require_unchanged(now := self.read(), base, within)
            if (text := text_of(now)) == now.text:
                return now
            table = parse_table(text, self.path)
            self._check(make_config(table, self.path), self.last_valid(now.number), table)
            if saved := self.revisions.replace(now, text, by, note):
                return saved


def _table(revision: Revision | None) -> Table | None:
    try:
        return revision.table if revision else None
    except LinelensError:
        return None
