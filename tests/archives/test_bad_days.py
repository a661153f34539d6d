"""Backups and restores in the wrong folder, as the wrong user, and at the same time."""

import os
import shutil

import pytest

from linelens.archives.archive import Writer
from linelens.base.files import replacing
from linelens.config import read_config
from linelens.learning.line import read_line, save_line
from linelens.sdk import LinelensError


def test_the_configuration_goes_back_to_where_the_line_has_it(place, tmp_path):
    first, new = place("first"), place("new", None)
    text, own = first.config.read_text(), first.folder / "line/smt.toml"
    own.parent.mkdir()
    first.config.rename(own)
    (first.folder / "designs").rename(own.parent / "designs")
    save_line(first.home, read_config(own))
    first.command("backup", backup := tmp_path / "backup")
    own.write_text(edited := text.replace("fans", "pumps"))

    # Neither a new home nor a copied one may reach for the original's file.
    new.command("restore", backup)
    assert read_line(new.home).config.path == new.folder / "smt.toml"
    shutil.copytree(first.home, (copy := place("copy", None)).home)
    (copy.home / "identity").mkdir()
    (copy.home / "identity/1").write_text("born elsewhere")
    copy.command("restore", backup)
    assert (own.read_text(), (copy.folder / "smt.toml").read_text()) == (edited, text)

    assert "see to this" not in first.command("restore", backup)
    assert own.read_text() == text and not (first.folder / "smt.toml").exists()


@pytest.mark.parametrize(
    ("said", "more"),
    [
        ("NO_SUCH_PASSWORD is empty", 'console.users.anna.env = "NO_SUCH_PASSWORD"'),
        ("needs the file ../secret", 'console.users.anna.file = "../secret"'),
        ("give it a login", 'console.listen = "0.0.0.0:8443"'),
        ("stations.z.inspections.k.inspector", 'stations.z.inspections.k.inspector = "lacking"'),
        ("no version '7'", 'stations.z.inspections.k = { inspector = "probe", model = "m@7" }'),
    ],
)
def test_a_restore_says_what_would_keep_the_engine_from_starting(place, tmp_path, said, more):
    first, new = place("first"), place("new", None)
    first.config.write_text(f"{more}\n{first.config.read_text()}")
    first.command("backup", tmp_path / "backup")
    assert said in new.command("restore", tmp_path / "backup").partition("see to this")[2]


def test_a_backup_that_a_restore_overtakes_replaces_no_earlier_one(place, monkeypatch):
    (first := place("first")).command("backup", "nightly.zip")
    earlier, add = (first.folder / "nightly.zip").read_bytes(), Writer.add

    def overtaken(self, name, *more):
        add(self, name, *more)
        if name == "home/journal.sqlite":
            first.command("restore", "nightly.zip")

    monkeypatch.setattr(Writer, "add", overtaken)
    with pytest.raises(LinelensError, match="a restore has replaced the home"):
        first.command("backup", "nightly.zip")
    assert (first.folder / "nightly.zip").read_bytes() == earlier


def test_of_two_backups_to_one_file_neither_leaves_half_a_file(tmp_path):
    (path := tmp_path / "nightly.zip").write_bytes(b"yesterday")
    earlier = replacing(path)
    earlier.__enter__().write(b"earlier")
    with replacing(path) as later:
        later.write(b"la")
        with pytest.raises(OSError, match="another program"):
            earlier.__exit__(None, None, None)
        assert path.read_bytes() == b"yesterday"
        later.write(b"ter")
    assert [it.read_bytes() for it in tmp_path.iterdir()] == [b"later"]


def test_under_sudo_nothing_is_written_that_the_engine_could_not_open(place, monkeypatch):
    first = place("first")
    if os.geteuid() == 0:
        for path in first.home, first.home / "journal.sqlite":
            os.chown(path, 1234, 1234)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    first.command("backup", "nightly.zip")
    assert (first.home / "changes").stat().st_uid == first.home.stat().st_uid
    before = first.files()
    for words in ("restore nightly.zip", "users remove anna", "recipes import x a", "qualify a x"):
        with pytest.raises(LinelensError, match="does not run as root"):
            first.command(*words.split())
    assert first.files() == before
