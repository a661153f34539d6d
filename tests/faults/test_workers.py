"""Inspectors that leak or hang, and workers that are all gone."""

import time

import psutil

from support import eventually
from support.equipment import station_status

STATION = """
stations.a.deadline_ms = 20000
stations.a.inspections.kind.inspector = "probe"
"""


def test_a_worker_that_leaks_is_replaced_without_an_error(make_line):
    line = make_line(STATION + "stations.a.reserved_workers = 1").start()
    (leaking,) = line.workers()
    for number in range(40):  # 50 MB each.
        assert line.dealer.ask("a", {"id": number, "expect": {"do": "leak"}})["reason"] == "ok"
        if "leaks memory" in line.engine.log:
            break
        time.sleep(0.02)
    numbers = iter(range(100, 10**6))
    ask = lambda: line.dealer.ask("a", {"id": next(numbers)})["reason"]  # noqa: E731
    reasons = set()
    eventually(lambda: reasons.add(ask()) or not leaking.is_running())
    assert reasons == {"ok"}
    assert (ask(), len(line.workers()), leaking.is_running()) == ("ok", 1, False)
    assert "degraded" not in [status["state"] for status in line.mqtt.all("status")]


def test_an_idle_engine_does_not_spin_and_with_no_worker_it_is_not_ready(make_line):
    line = make_line('stations.a.inspections.kind.inspector = "component-classify"').start()
    family = [psutil.Process(line.engine.process.pid), *line.children()]
    before = sum(sum(each.cpu_times()[:2]) for each in family)
    time.sleep(1)
    assert sum(sum(each.cpu_times()[:2]) for each in family) - before < 0.4

    heard = len(line.mqtt.all("status"))
    for worker in line.workers():
        worker.kill()
    eventually(
        lambda: [s for s in line.mqtt.all("status")[heard:] if not s["stations"]["a"]["ready"]]
    )
    station_status(line, "a", ready=True)
