"""Inspectors that are slow or hang, and more frames than there is time for."""

from collections import Counter

from support import eventually

STATIONS = """
stations.a.deadline_ms = 600
stations.a.inspections.kind = { inspector = "probe", settings.sleep_s = 0.02 }
stations.quiet.deadline_ms = 600
stations.quiet.inspections.kind.inspector = "probe"
"""


def test_a_late_answer_is_discarded_and_its_worker_kept(make_line):
    line = make_line(STATIONS).start()
    workers = line.workers()
    for name in ("slow", "slower"):
        line.dealer.send("a", {"id": name, "expect": {"sleep_s": 0.9}})
    assert [line.dealer.reply()["reason"] for _ in range(2)] == ["timeout"] * 2
    attempts = iter(range(100))
    eventually(lambda: line.dealer.ask("a", {"id": next(attempts)})["outcome"] == "pass")
    assert [v["reason"] for v in line.journal() if v["frame"] == "slow"] == ["timeout"]
    assert line.workers() == workers


def test_hung_workers_are_replaced_and_a_reserved_one_is_unharmed(make_line):
    line = make_line(STATIONS + "stations.quiet.reserved_workers = 1").start()
    for name in ("hang-1", "hang-2"):
        line.dealer.send("a", {"id": name, "expect": {"sleep_s": 600}})
    assert [line.dealer.reply()["reason"] for _ in range(2)] == ["timeout"] * 2
    assert line.dealer.ask("quiet", {"id": "unharmed"})["outcome"] == "pass"
    assert line.dealer.ask("a", {"id": "no-worker"})["reason"] == "overrun"
    line.mqtt.status("degraded")
    line.mqtt.status("ready")
    assert line.dealer.ask("a", {"id": "after"})["outcome"] == "pass"


def test_a_flood_is_shed_as_overruns_and_does_not_starve_a_quiet_station(make_line):
    line = make_line(STATIONS).start()
    for number in range(600):
        line.dealer.send("a", {"id": number})
    line.dealer.send("quiet", {"id": "quiet"})
    reasons = {r["frame"]: r["reason"] for r in (line.dealer.reply() for _ in range(601))}

    assert reasons.pop("quiet") == "ok"
    assert len(reasons) == 600
    assert Counter(reasons.values()).keys() == {"ok", "overrun"}
    eventually(lambda: len(line.mqtt.all("results/a") + line.mqtt.all("late/a")) >= 600)
    in_time, late = (line.mqtt.all(f"{kind}/a") for kind in ("results", "late"))
    # A pass that was decided just within its deadline may be past it when it is published.
    assert {each["outcome"] for each in late} <= {"pass"}
    numbers = [each["n"] for each in in_time]
    assert numbers == sorted(numbers)
    assert sorted(numbers + [each["n"] for each in late]) == [*range(1, 601)]
