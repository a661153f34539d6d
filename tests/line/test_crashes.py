"""Killed processes, against Mosquitto."""

import signal
import threading
from collections import Counter

import psutil

from linelens.client import Frame
from support import eventually, png


def busy(line, tmp_path, name, **orders):
    """Publish a frame, and wait until a worker has it."""
    marker = tmp_path / f"{name}.started"
    line.mqtt.publish("a", {"id": name, "expect": {"touch": str(marker)} | orders})
    eventually(marker.exists)


def test_killed_workers_cost_only_the_frame_that_they_held(make_line, tmp_path):
    line = make_line().start()
    busy(line, tmp_path, "held", sleep_s=60)
    for worker in line.workers():
        worker.kill()
    assert line.mqtt.verdict("held")["reason"] == "crashed"
    assert line.dealer.ask("a", {"id": "next"})["outcome"] == "pass"
    assert eventually(lambda: "degraded" in [each["state"] for each in line.mqtt.all("status")])
    assert line.mqtt.status("ready")


def test_a_frame_that_crashes_its_worker_does_not_take_others_with_it(make_line):
    line = make_line().start()
    for number in range(200):
        line.dealer.send(
            "a", {"id": number, "expect": {"do": "segfault" if number == 150 else None}}
        )
    reasons = {
        reply["frame"]: reply["reason"] for reply in (line.dealer.reply() for _ in range(200))
    }
    assert reasons.pop("150") == "crashed"
    assert Counter(reasons.values()) == {"ok": 199}


def test_after_a_kill_frames_in_flight_have_crashed_and_those_that_waited_are_inspected(
    make_line, tmp_path
):
    # The backlog is twice what the deadline allows for.
    line = make_line("""
        stations.a.deadline_ms = 1500
        stations.a.inspections.kind = { inspector = "probe", settings.sleep_s = 0.02 }
    """).start()
    line.mqtt.publish("a", {"id": "done"})
    line.mqtt.verdict("done")
    busy(line, tmp_path, "held", sleep_s=60)
    line.dealer.ask("a", {"id": "committed"})
    children = line.children()
    line.engine.kill()

    assert line.mqtt.status("offline")
    assert eventually(lambda: all(gone(child) for child in children))
    for sending in [line.mqtt.publish("a", {"id": f"w{number}"}) for number in range(300)]:
        sending.wait_for_publish(30)
    line.start()
    assert eventually(lambda: line.mqtt.raw("verdicts")[100:])
    assert line.mqtt.all("ready")[-1]["ready"] is False
    for number in range(200):  # These wait behind the backlog, and are one themselves by then.
        line.mqtt.publish("a", {"id": f"x{number}"})

    verdicts = line.mqtt.wait("verdicts", 503)
    assert eventually(lambda: line.mqtt.all("ready")[-1]["ready"])
    assert {v["frame"]: v["reason"] for v in verdicts if v["reason"] != "ok"} == {"held": "crashed"}
    assert len({verdict["frame"] for verdict in verdicts}) == len(line.journal()) == 503
    assert eventually(lambda: len({r["n"] for r in line.mqtt.all("results")}) == 503)


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_kills_in_mid_stream_leave_each_frame_with_one_verdict(make_line):
    line = make_line("""
        stations.a.deadline_ms = 10000
        stations.a.inspections.kind = { inspector = "probe", settings.sleep_s = 0.004 }
    """).start()
    results = []

    def ask():
        frames = (Frame("a", png(), id=f"z{number}") for number in range(400))
        results.extend(result for _, result in line.client().inspect_all(frames))

    asking = threading.Thread(target=ask)
    asking.start()
    for number in range(400):
        line.mqtt.publish("a", {"id": f"m{number}", "seq": number}).wait_for_publish(30)
        line.mqtt.publish_payload("a", png(size=number + 1))
        if number in (100, 250):
            line.engine.kill()
            line.engine.start()
    asking.join()

    verdicts = line.mqtt.wait("verdicts", 1200)
    assert line.engine.stop() == 0
    assert Counter(result.outcome for result in results) == {"pass": 400}
    assert {verdict["reason"] for verdict in verdicts} <= {"ok", "crashed"}
    assert line.mqtt.distinct("verdicts") == line.journal()
    assert len({verdict["frame"] for verdict in verdicts}) == len(line.journal()) == 1200


def test_a_gap_across_a_restart_is_missed_and_a_repeat_is_remembered(make_line):
    line = make_line().start()
    line.mqtt.publish("a", {"id": "s1", "seq": 1})
    line.mqtt.verdict("s1")
    first = line.dealer.ask("a", {"id": "r"})
    line.engine.kill()
    line.start()
    line.mqtt.publish("a", {"id": "s4", "seq": 4})
    assert line.mqtt.verdict("missed-2-3")["measurements"]["count"] == 2
    assert line.dealer.ask("a", {"id": "r"}) == first


def test_a_clean_stop_finishes_what_it_accepted(make_line, tmp_path):
    line = make_line().start()
    busy(line, tmp_path, "held", sleep_s=1)
    for child in line.children():  # As a service manager does.
        child.send_signal(signal.SIGTERM)
    assert line.engine.stop() == 0

    assert line.mqtt.status("offline")["at"]
    assert line.mqtt.verdict("held")["outcome"] == "pass"
    assert eventually(lambda: line.mqtt.all("ready")[-1]["ready"] is False)
    line.start()
    line.mqtt.verdict(line.dealer.ask("a", {"id": "next"})["frame"])
    assert [verdict["frame"] for verdict in line.mqtt.all("verdicts")] == ["held", "next"]
