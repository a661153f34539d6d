"""A disk on which a sync takes much of the deadline."""

import time

from linelens.journal import disk
from linelens_sim.faults import SlowDisk
from support import needs
from support.equipment import problem, station_status

STATIONS = """
stations.quick = { deadline_ms = 1000, inspections.kind.inspector = "probe" }
stations.patient = { deadline_ms = 20000, inspections.kind.inspector = "probe" }
"""


def test_no_pass_comes_after_its_deadline_and_the_disk_is_named(make_line, tmp_path):
    needs("cc")
    line, slow = make_line(STATIONS), SlowDisk(tmp_path)
    line.engine.environment |= slow.environment
    line.start()
    slow.delay(0.7)
    line.mqtt.publish("quick", {"id": "first"})  # Before the engine can know.
    assert "the disk takes 0." in problem(line, "disk")
    station_status(line, "quick", ready=False)
    assert line.dealer.ask("quick", {"id": "asked"})["reason"] == "timeout"
    assert "disk" in line.mqtt.verdict("asked")["summary"]
    assert line.dealer.ask("patient", {"id": "patient"})["outcome"] == "pass"
    assert station_status(line, "patient")["ready"]
    assert "pass" not in [each["outcome"] for each in line.mqtt.all("results/quick")]

    slow.delay(0)
    station_status(line, "quick", ready=True)
    assert line.dealer.ask("quick", {"id": "after"})["outcome"] == "pass"


def test_one_slow_sync_is_not_a_slow_disk(tmp_path):
    speed = disk.DiskSpeed(tmp_path / "nowhere")
    for expected in (False, True):
        with speed.timing(surely_syncs=True):
            time.sleep(0.15)
        assert bool(speed.sync_s(time.monotonic())) is expected
    assert speed.sync_s(time.monotonic() + 3600) == 0
    speed.close()
