"""Editing the configuration file: comments, conflicts, revisions and kills."""

import os
import random
import signal
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from linelens.config.differences import is_same
from linelens.config.editing import edited
from linelens.config.store import ConfigStore, Conflict
from linelens.sdk import LinelensError
from linelens.testing import EngineProcess

TEXT = """\
# Line 1, hall B.
engine = "smt1"   # as on the cabinet

# The feeder.
[stations.a]
deadline_ms = 250 # measured in May
inspections.kind.inspector = 'probe'

# ---- after the oven ----

# The last look.
[stations.b.inspections.kind]
inspector = "probe"
settings = { sleep_s = 0.0 }
"""
LAYOUTS = [
    TEXT,
    'stations.a.x = 1 # one\nengine = "e" # two\nstations.b.y.z = 2\nstations.a.w = [1, 2]',
    "[stations.a.x]\nk = 1\n# two\n[kept]\nk = 2\n[stations.a.y]\nk = 3\n[stations.b]\nk = true\n",
    "stations = { a = { x = 1, y.z = 2, y.w = 3 }, b = {} } # one\n",
    "[stations.a]\r\nx.y = 1\r\nx.z = 2\r\n[[stations.a.w]]\r\nk = 1\r\n[stations.b]\r\n",
    "",
]
KEYS = st.sampled_from(["a", "b", "x", "y", "z", "w", "k", "settings", "µ 1.5"])
VALUES = st.recursive(
    st.booleans() | st.integers(0, 2) | st.text(max_size=4) | st.lists(st.integers(0, 9)),
    lambda inner: st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)


@pytest.fixture
def store(tmp_path):
    (tmp_path / "linelens.toml").write_text(TEXT)
    return ConfigStore(tmp_path / "linelens.toml", lambda *_: None)


def deadline(station, value):
    return lambda table: table["stations"][station].update(deadline_ms=value)


def history(store):
    return [(it.by, it.note) for it in map(store.revisions.get, store.revisions.numbers()[::-1])]


@settings(max_examples=int(os.environ.get("EXAMPLES", 150)), derandomize=True, deadline=None)
@given(
    st.sampled_from(LAYOUTS),
    st.lists(st.tuples(st.lists(KEYS, min_size=1, max_size=3), st.none() | VALUES), max_size=3),
)
def test_any_edit_of_any_layout_reads_back(text, edits):
    wanted = tomllib.loads(text)
    for keys, value in edits:
        if len(keys) == 1 and not isinstance(value, dict | None):
            value = {"k": value}  # A station is a table.
        table = wanted
        for key in ["stations", *keys[:-1]]:
            if not isinstance(table.get(key), dict):
                table[key] = {}
            table = table[key]
        table.pop(keys[-1], None) if value is None else table.update({keys[-1]: value})
    # Where the lines of two stations alternate, one whose every line goes may lose its place.
    assume(text != LAYOUTS[1] or "x" in wanted["stations"].get("a", {}))
    result = edited(text, wanted)
    assert is_same(tomllib.loads(result), wanted)
    for comment in "# two", "# as on the cabinet", "# Line 1", "# ---- after the oven":
        assert (comment in text) == (comment in result)
    for comment, key in ("# measured in May", "deadline_ms"), ("x = 1 # one", "x"):
        if comment in text and not any(
            keys[:1] == ["a"] and keys[1:2] in ([], [key]) for keys, _ in edits
        ):
            assert comment in result


def test_only_the_changed_value_is_touched(store):
    store.save(deadline("a", 300), by="kim")
    assert store.path.read_text() == TEXT.replace("250", "300")


def test_a_comment_stays_with_the_table_under_it(store):
    store.save(lambda it: it["stations"]["a"].update(sources={"f": {"source": "x"}}), by="kim")
    assert "# The last look.\n[stations.b.inspections.kind]" in store.path.read_text()
    store.save(lambda it: it["stations"].pop("a"), by="kim")
    assert store.path.read_text().endswith(TEXT[TEXT.index("# ----") :])
    assert "feeder" not in store.path.read_text()


def test_a_fault_is_refused_as_in_a_hand_edit(store):
    with pytest.raises(LinelensError, match=r"stations\.a\.deadline_ms: .* greater than 0"):
        store.save(deadline("a", 0), by="kim")
    assert (store.path.read_text(), history(store)) == (TEXT, [(None, "")])


def test_two_editors_do_not_overwrite_each_other(store):
    base = store.read().number
    store.save(deadline("a", 1), by="kim", base=base, within=("stations", "a"))
    with pytest.raises(Conflict, match="revision 2 by kim"):
        store.save(deadline("a", 2), by="bob", base=base, within=("stations", "a"))
    with pytest.raises(Conflict):
        store.save(deadline("b", 2), by="bob", base=base)
    store.save(deadline("b", 3), by="bob", base=base, within=("stations", "b"))
    assert [it["deadline_ms"] for it in store.read().table["stations"].values()] == [1, 3]


def test_a_hand_edit_during_the_check_is_not_lost(store):
    def check(*_):
        store.path.write_text(TEXT.replace("smt1", "smt2"))

    ConfigStore(store.path, check).save(deadline("a", 7), by="kim")
    assert store.path.read_text() == TEXT.replace("smt1", "smt2").replace("250", "7")


def test_saves_at_once_all_count(store):
    def count(table):
        table["stations"]["a"]["deadline_ms"] += 1

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: store.save(count, by="kim"), range(8)))
    assert store.read().table["stations"]["a"]["deadline_ms"] == 258


def test_a_broken_file_is_restored_with_its_comments(store):
    store.save(deadline("a", 300), by="kim", note="slower")
    store.save(lambda it: it.update(engine="smt2"), by="ada")
    store.path.write_text("[stations")
    store.restore(1, by="bob", keep=("engine",))
    assert store.path.read_text() == TEXT.replace("smt1", "smt2")
    assert history(store) == [
        (None, ""), ("kim", "slower"), ("ada", ""), (None, ""), ("bob", "restored revision 1")
    ]  # fmt: skip


def test_a_test_of_a_real_line_adds_nothing_to_its_revisions(store, tmp_path_factory):
    store.read()
    engine = EngineProcess(tmp_path_factory.mktemp("test"), "")
    engine.link_files(store.path.parent)
    ConfigStore(engine.config, lambda *_: None).read()
    assert history(store) == [(None, "")]


def test_a_link_and_the_permissions_stay(store, tmp_path):
    store.path.rename(real := tmp_path / "real.toml").chmod(0o640)
    store.path.symlink_to(real)
    store.save(deadline("a", 300), by="kim")
    assert store.path.is_symlink()
    assert (real.stat().st_mode & 0o777, "300" in real.read_text()) == (0o640, True)


# Each fork kills itself at its nth step on the disk, or is killed at a chance moment.
SAVER = """
import os, signal, sys
from pathlib import Path
from linelens.config.store import ConfigStore

def count(table):
    table["stations"]["a"]["deadline_ms"] += 1

def die_at_step(event, _):
    global steps
    if event in ("open", "os.rename", "os.remove", "os.chmod") and not (steps := steps - 1):
        os.kill(os.getpid(), signal.SIGKILL)

store = ConfigStore(Path(sys.argv[1]), lambda *_: None)
store.save(count, by="kim")
for line in sys.stdin:
    if not (pid := os.fork()):
        steps = int(line)
        sys.addaudithook(die_at_step)
        while True:
            store.save(count, by="kim")
    print(pid, flush=True)
    print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
"""


def test_a_kill_at_any_point_leaves_the_old_state_or_the_new(store):
    command, chance, saved = [sys.executable, "-c", SAVER, store.path], random.Random(1), set()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as saver:
        for step in [*range(1, 40), *[-1] * 15]:
            print(step, file=saver.stdin, flush=True)
            pid = int(saver.stdout.readline())
            if step < 0:
                time.sleep(chance.uniform(0, 0.03))
                os.kill(pid, signal.SIGKILL)
            assert int(saver.stdout.readline()) == -signal.SIGKILL
            text, now = store.path.read_text(), store.read()
            assert text == now.text == TEXT.replace("250", str(249 + now.number))
            assert history(store)[1:] == [("kim", "")] * (now.number - 1)
            saved.add(now.number if step > 0 else 2)
    assert len(saved) > 1, "no kill came late enough for a save to count"
