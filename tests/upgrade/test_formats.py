"""Journals and registries as each format wrote them. A later release must open them all."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from linelens.journal.formats import JOURNAL_FORMAT
from linelens.journal.store import Journal
from linelens.models.registry import REGISTRY_FORMAT, Registry
from linelens.sdk import LinelensError
from support import probe_bundle
from support.journal import restore

FOLDER = Path(__file__).parent


def contents(path):
    with closing(sqlite3.connect(path)) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name: database.execute(f"SELECT * FROM {name}").fetchall() for (name,) in tables}


def layout(path):
    with closing(sqlite3.connect(path)) as database:
        return {
            name: database.execute(f"PRAGMA {kind}_info({name})").fetchall()
            for kind, name in database.execute("SELECT type, name FROM sqlite_master").fetchall()
        }


@pytest.mark.parametrize("number", [3])
def test_a_journal_keeps_every_row_and_ends_up_like_a_new_one(home, tmp_path, number):
    before = contents(path := restore(home, number))
    for folder in (home, tmp_path):
        Journal(folder).close()
    assert layout(path) == layout(tmp_path / "journal.sqlite")
    after = contents(path)
    assert [row[-1] for row in after["notices"]] == [row[2] for row in before.pop("notices")]
    renamed = {"notified": "delivered/notices"}
    before["counters"] = [(renamed.get(name, name), value) for name, value in before["counters"]]
    for table, rows in before.items():
        assert all(any(new[: len(row)] == row for new in after[table]) for row in rows), table


@pytest.mark.parametrize("number", range(1, REGISTRY_FORMAT + 1))
def test_a_registry_opens_whole_and_takes_changes(home, tmp_path, number):
    shutil.copytree(FOLDER / f"registry-format-{number}", home / "registry")
    registry = Registry(home)
    assert registry.find("m").open().read("label.txt") == b"two"
    assert registry.rollback("m") == 1
    assert registry.find("m").open().read("label.txt") == b"one"
    assert registry.add("m", probe_bundle(tmp_path / "three", "three")).ref.version == 3


def test_a_newer_journal_is_refused_untouched(home, cli):
    with closing(sqlite3.connect(path := restore(home, 3))) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute(f"PRAGMA user_version = {JOURNAL_FORMAT + 1}")
    before = path.read_bytes()
    with pytest.raises(LinelensError, match="newer linelens"):
        Journal(home)
    exported = cli("verdicts", "export")
    assert (exported.returncode, "newer linelens" in exported.stderr) == (2, True)
    assert path.read_bytes() == before
    assert not list(home.glob("journal-*"))
