"""Damaged, huge and wrong archives, and kills."""

import hashlib
import io
import json
import os
import shutil
import stat
from contextlib import suppress
from functools import partial
from itertools import count, groupby
from pathlib import Path
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile, ZipInfo

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from linelens.archives import restore
from linelens.archives.archive import scratch, unpack
from linelens.archives.importing import Import
from linelens.config.store import ConfigStore
from linelens.config.users import Users
from linelens.inspection.plans import Planner
from linelens.sdk import LinelensError

EXPORT = "recipes", "export", "a", "coils", "--out"


def rewritten(path, change, honest=True):
    """`change` alters the files and the index. An `honest` index has their new hashes."""
    with ZipFile(path) as old:
        files = {name: old.read(name) for name in old.namelist()}
    index, out = json.loads(files.pop("linelens.json")), io.BytesIO()
    change(files, index)
    if honest:
        names = (getattr(it, "filename", it) for it in files)
        hashes = (hashlib.sha256(it).hexdigest() for it in files.values())
        index["files"] = dict(zip(names, hashes, strict=True))
    with ZipFile(out, "w", ZIP_DEFLATED, compresslevel=1) as new:
        for name, data in {**files, "linelens.json": json.dumps(index)}.items():
            new.writestr(name, data)
    return out.getvalue()


def entry(name, **fields):
    info = ZipInfo(name)
    for key, value in fields.items():
        setattr(info, key, value)
    return info


def spoil(ending):
    return lambda files, _: files.update({it: b"junk" for it in files if it.endswith(ending)})


@pytest.mark.parametrize("kind", ["backup", "product"])
def test_a_bad_archive_is_refused_and_changes_nothing(place, tmp_path, kind):
    first, second = place("first"), place("second", label="second")
    first.command("backup", tmp_path / "backup")
    first.command(*EXPORT, tmp_path / "product")
    good, other = tmp_path / kind, "product" if kind == "backup" else "backup"

    def adding(name, data=b"x"):
        return rewritten(good, lambda files, _: files.update({name: data}))

    def naming(file):
        return lambda _, index: index["about"]["recipe"].update(reference=file)

    cases = [
        ("is damaged", b""),
        ("is damaged", b"\x89PNG" * 100),
        ("is damaged", good.read_bytes()[:-200]),
        (f"is a {other}; that is for", (tmp_path / other).read_bytes()),
        ("newer linelens", rewritten(good, lambda _, index: index.update(format=2, kind="new"))),
        ("does not say what", rewritten(good, lambda _, it: it["about"].update(engine=[]))),
        ("does not match its hash", rewritten(good, spoil("parts.csv"), honest=False)),
        ("not those that it lists", rewritten(good, lambda it, _: it.popitem(), honest=False)),
        ("corrupt", rewritten(good, spoil("label.txt"))),
        *(("leads out", adding(it)) for it in ("../x", "home/../../x", f"{tmp_path}/x", "..\\x")),
        ("is a link", adding(entry("home/kept/x", external_attr=stat.S_IFLNK << 16))),
        ("unknown way", adding(entry("home/kept/x", compress_type=ZIP_BZIP2))),
    ]
    if kind == "backup":
        cases += [
            ("journal is damaged", rewritten(good, spoil("journal.sqlite"))),
            ("no part of a backup", adding("home/identity/1")),
            ("linelens.toml", rewritten(good, spoil("linelens.toml"))),
            ("is missing", rewritten(good, lambda _, it: it["about"].update(config="../x"))),
        ]
    else:
        cases += [
            ("does not hold", rewritten(good, naming(str(second.config)))),
            ("would swell", adding("files/big", bytes(600 << 20))),
        ]
    before, file = second.files(), tmp_path / "bad.zip"
    for said, data in cases:
        file.write_bytes(data)
        words = (
            ["restore", file] if kind == "backup" else ["recipes", "import", file, "a", "--replace"]
        )
        with pytest.raises(LinelensError, match=said):
            second.command(*words)
        assert second.files() == before, said
    assert not list(tmp_path.rglob("x")) + list(second.home.glob(".*"))


@settings(max_examples=150, deadline=None, derandomize=True, suppress_health_check=HealthCheck)
@given(at=st.floats(0, 1, exclude_max=True), bits=st.integers(1, 255))
def test_a_changed_byte_is_refused_or_changes_no_file(place, tmp_path, at, bits):
    if not (good := tmp_path / "good.zip").exists():
        place("first").command(*EXPORT, good)
    data = bytearray(good.read_bytes())
    data[int(at * len(data))] ^= bits
    (bad := tmp_path / "bad.zip").write_bytes(data)
    with scratch(tmp_path) as work, suppress(LinelensError), ZipFile(good) as true:
        index = unpack(bad, "product", work, "it")
        assert json.loads(true.read("linelens.json"))["about"] == index.about
        assert all((work / name).read_bytes() == true.read(name) for name in index.files)


def test_an_archive_takes_the_place_only_of_another(place):
    first = place("first")
    for _ in range(2):
        first.command("backup", "nightly.zip")
    assert (first.folder / "nightly.zip").stat().st_mode & 0o077 == 0
    for words in (["backup"], EXPORT):
        with pytest.raises(LinelensError, match="no earlier archive"):
            first.command(*words, "linelens.toml")


def test_a_link_in_the_folder_is_not_written_through(place, tmp_path):
    place("first").command("backup", tmp_path / "backup")
    second = place("second", None)
    (outside := tmp_path / "outside").mkdir()
    (second.folder / "designs").symlink_to(outside)
    with pytest.raises(LinelensError, match="through a link"):
        second.command("restore", tmp_path / "backup")
    assert not list(outside.iterdir())


def killed_at(step, work):
    """Runs `work` in a process that dies at its `step`th rename. Returns whether it got there."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 9
    steps = count()

    def dying(rename):
        return lambda *paths: os._exit(9) if next(steps) == step else rename(*paths)

    try:
        os.rename, os.replace = dying(os.rename), dying(os.replace)
        work()
    finally:
        os._exit(0)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_at_any_step_of_a_restore_leaves_the_old_or_the_new(place, tmp_path):
    first, pattern = place("first"), place("second", label="second")
    pattern.config.write_text(pattern.config.read_text().replace("first", "second"))
    first.command("backup", backup := tmp_path / "backup")

    def state(it):
        names = "linelens.toml", "designs/parts.csv", "home/registry/models/m.json"
        return [(it.folder / name).read_bytes() for name in names], (
            it.home / "restored.json"
        ).exists()

    old, new, seen = state(pattern), (state(first)[0], True), []
    for step in count():
        second = type(pattern)(Path(shutil.copytree(pattern.folder, tmp_path / str(step))))
        killed = killed_at(step, lambda it=second: it.command("restore", backup))
        restore.finish(second.home)
        seen.append([old, new].index(state(second)))
        assert (second.home / "journal.sqlite").exists()
        if seen[-1]:
            (aside,) = second.home.glob("before-restore-*")
            assert (aside / "configuration/designs/parts.csv").read_text() == "C7,second"
            assert (aside / "registry/models/m.json").read_bytes() == old[0][2]
        if not killed:
            break
    assert seen == sorted(seen) and seen.count(0) > 1 and seen.count(1) > 8


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_at_any_step_of_an_import_leaves_the_old_or_the_new(place, tmp_path):
    place("first").command(*EXPORT, product := tmp_path / "product")
    pattern, seen = place("second", label="second"), []

    def open_store(path, _):  # Without the trial in a process of its own, which takes seconds.
        return ConfigStore(path, lambda *_: None)

    for step in count():
        second = type(pattern)(Path(shutil.copytree(pattern.folder, tmp_path / str(step))))
        job = Import(second.config, second.home, "a", "kim", replace=True)
        killed = killed_at(step, partial(job.run, product, "it", open_store))
        model, parts = Planner.of(second.config, second.home).plan("a", "coils").steps
        (file,) = parts.files.values()
        seen.append((model.model.open().read("label.txt"), file.data))
        if not killed:
            break
    assert [it for it, _ in groupby(seen)] == [(b"second", b"C7,second"), (b"first", b"C7,first")]
    assert len(seen) > 8


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_at_any_step_of_a_backup_or_a_change_of_role_leaves_the_old_or_the_new(place):
    first = place("first", "[console.users]\nanna.env = 'A'\nben.env = 'B'\n")
    first.command("users", "role", "ben", "viewer")
    first.command("backup", "nightly.zip")

    def saved_role():
        with ZipFile(first.folder / "nightly.zip") as backup:
            return json.loads(backup.read("home/users.json"))["ben"]["role"]

    for words, role in (
        ("users role ben operator", lambda: Users(first.home, ["ben"]).all()["ben"].role),
        ("backup nightly.zip", saved_role),
    ):
        seen = []
        while killed_at(len(seen), partial(first.command, *words.split())):
            seen.append(role())
        assert [it for it, _ in groupby([*seen, role()])] == ["viewer", "operator"]
