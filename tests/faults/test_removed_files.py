"""Files of the home that someone removes while the engine runs, and faults in its side parts."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from linelens.app.home_lock import HomeLock
from linelens.journal.checkpoints import checkpoint
from linelens.sdk import LinelensError
from support import eventually, probe_bundle
from support.equipment import problem, station_status

STATION = """
sinks.book.sink = "probe-sink"
stations.a = { deadline_ms = 20000, inspections.kind.inspector = "probe" }
"""
FAILING_PARTS = """
import pathlib
from linelens.console.in_engine.service import Console
from linelens.learning.drift.drifts import Drifts
from linelens.learning.shadows import Shadows

def fail_on_order(kind, name):
    real = getattr(kind, name)
    setattr(kind, name, lambda *given: 1 / 0 if pathlib.Path("fail").exists() else real(*given))

fail_on_order(Console, "follow"), fail_on_order(Drifts, "follow"), fail_on_order(Shadows, "tick")
"""


def test_no_verdict_is_lost_with_the_log_and_no_second_engine_starts_without_the_lock(make_line):
    line = make_line(STATION).start()
    home, sent = line.engine.home, []

    def send_some():
        for _ in range(10):
            sent.append(str(len(sent)))
            assert line.dealer.ask("a", {"id": sent[-1]})["outcome"] == "pass"

    for suffixes in (["-wal"], ["-shm"], ["-wal", "-shm"]):
        send_some()
        for suffix in suffixes:
            (home / f"journal.sqlite{suffix}").unlink(missing_ok=True)
        send_some()
    assert "nothing is lost" in problem(line, "was removed")
    book = line.engine.folder / "logbook"
    eventually(lambda: book.exists() and set(sent) <= set(book.read_text().split()))

    (home / "engine.lock").unlink()
    with pytest.raises(LinelensError, match="another engine is running"):
        HomeLock(home)
    send_some()
    line.engine.kill()
    assert [verdict["frame"] for verdict in line.journal()] == sent
    assert not list(home.glob("journal-damaged-*"))


def test_a_home_that_was_replaced_is_claimed_again_unless_another_engine_has_it(home):
    with closing(HomeLock(home)) as first:
        shutil.rmtree(home)
        first.tick(0)
        with pytest.raises(LinelensError, match="another engine"):
            HomeLock(home)
        shutil.rmtree(home)
        with closing(HomeLock(home)), pytest.raises(LinelensError, match="another engine"):
            first.tick(0)


def test_the_shipped_model_never_takes_over_from_a_retrained_one_that_is_lost(make_line, tmp_path):
    line = make_line(STATION.replace('"probe" }', '"probe-learner" }'))
    name = "a.probe-learner"
    line.registry.add(name, probe_bundle(tmp_path / "bundle", "taught", inspector="probe-learner"))
    line.start()
    assert line.dealer.ask("a", {"id": "before"})["outcome"] == "pass"

    (line.engine.home / "registry" / "models" / f"{name}.json").unlink()
    for frame in ("running", "restarted"):
        cause = problem(line, f"lost its record of the retrained model {name}")
        station_status(line, "a", ready=False)
        assert line.dealer.ask("a", {"id": frame})["reason"] == "recipe-refused"
        if frame == "running":
            line.engine.stop()
            line.mqtt.status("offline")
            line.engine.launch()
            line.mqtt.status("degraded")

    Path(cause.partition("delete ")[2].partition(" to go back")[0]).unlink()
    station_status(line, "a", ready=True)
    assert line.dealer.ask("a", {"id": "on purpose"})["outcome"] == "pass"


def test_a_checkpoint_moves_nothing_if_a_commit_starts_the_log_over_as_it_begins(tmp_path):
    path = tmp_path / "a.sqlite"
    writer, database, reader = (sqlite3.connect(path, isolation_level=None) for _ in range(3))
    writer.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (x); INSERT INTO t VALUES (1)")

    def salt():
        """It changes when the log starts over."""
        return path.with_name("a.sqlite-wal").read_bytes()[16:24]

    checkpoint(database, reader)
    before, size = salt(), path.stat().st_size
    database.set_trace_callback(lambda _: writer.execute("INSERT INTO t VALUES (zeroblob(99999))"))
    checkpoint(database, reader)
    assert salt() != before
    assert path.stat().st_size == size


def test_the_line_goes_on_when_a_part_that_never_decides_fails(make_line, tamper):
    tamper(FAILING_PARTS)
    line = make_line(STATION).start()
    (line.engine.folder / "fail").touch()
    for frame in ("one", "two"):
        assert line.dealer.ask("a", {"id": frame})["outcome"] == "pass"
    for part in ("the console", "the watch for drift", "the shadow"):
        assert "ZeroDivisionError" in problem(line, f"{part} failed")
    status = line.mqtt.all("status")[-1]
    assert (status["state"], status["stations"]["a"]["ready"]) == ("degraded", True)
    assert line.engine.stop() == 0
