"""The machine's clock steps, as one engine sees it."""

import time

from linelens.journal.clock import Clock
from support import eventually

STEPPING_CLOCK = """
import pathlib, time
time.time = lambda real=time.time, step=pathlib.Path("step"): real() + float(step.read_text())
"""
YEAR_S = 365 * 86_400


def test_steps_upset_neither_deadlines_nor_order_nor_repeats_nor_retention(make_line, tamper):
    tamper(STEPPING_CLOCK)
    line = make_line('stations.a = { deadline_ms = 20000, inspections.kind.inspector = "probe" }')

    def step_to(seconds):
        (pending := line.engine.folder / "next-step").write_text(str(seconds))
        pending.replace(line.engine.folder / "step")

    step_to(0)
    line.start()
    first = line.dealer.ask("a", {"id": "first"})
    for name, seconds in ("back", -YEAR_S), ("ahead", 5 * YEAR_S):
        started = line.engine.folder / name
        line.dealer.send("a", {"id": name, "expect": {"touch": str(started), "sleep_s": 0.2}})
        eventually(started.exists)
        step_to(seconds)
        assert line.dealer.reply()["reason"] == "ok"
    beats = len(line.mqtt.raw("ready"))
    eventually(lambda: len(line.mqtt.raw("ready")) > beats + 1)  # Retention has had its turn.
    assert line.dealer.ask("a", {"id": "first"}) == first
    assert [result["n"] for result in line.mqtt.wait("results", 3)] == [1, 2, 3]

    line.engine.kill()
    line.start()
    assert line.dealer.ask("a", {"id": "first"}) == first
    assert [verdict["frame"] for verdict in line.journal()] == ["first", "back", "ahead"]
    assert line.mqtt.all("late") == []


def test_a_leap_ahead_is_believed_slowly_and_a_start_in_the_past_turns_nothing_back(monkeypatch):
    now = {"wall": 10 * YEAR_S, "tick": 0}
    monkeypatch.setattr(time, "time", lambda: now["wall"])
    monkeypatch.setattr(time, "monotonic", lambda: now["tick"])
    clock = Clock({}, 0)
    now.update(wall=15 * YEAR_S, tick=3600)
    assert clock.trusted() == 10 * YEAR_S + 86_400
    assert clock.steady() == 10 * YEAR_S + 3600
    assert Clock(clock.counters, 0).trusted() == clock.trusted()

    counters, steady = clock.counters, clock.steady()
    now.update(wall=0, tick=0)
    restarted = Clock(counters, steady)
    assert (restarted.steady(), restarted.trusted()) == (steady, 0)
