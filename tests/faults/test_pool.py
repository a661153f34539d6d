"""The pool's dealings with workers that are played by the test, on a clock that is too."""

import time

import pytest

from linelens.base.processes.events import Ended
from linelens.config import Config
from linelens.inspection.jobs import Answer, Payload
from linelens.inspection.plans import Planner
from linelens.inspection.verdicts import write_answer
from linelens.models.registry import Registry
from linelens.plugin.discovery import Plugins
from linelens.sdk import Report
from linelens.stations.queue import FrameQueue
from linelens.workers.memory import MemoryExceeded
from linelens.workers.pool import Pool
from linelens.workers.protocol import Inspect, Inspected, Load, Loaded
from linelens_contracts import FrameHeader


class Puppet:
    placed = True

    def __init__(self, tell):
        self.tell, self.requests, self.killed = tell, [], False
        self.send = self.requests.append

    def kill(self):
        self.killed = True

    def work(self):
        """Does all that it was asked, but never comes back from a frame that says so."""
        while self.requests and not self.killed:
            match self.requests.pop(0):
                case Load(plan, _):
                    self.tell(Loaded(plan, None))
                case Inspect(_, jobs) if not any(job.expect for job in jobs):
                    self.tell(
                        Inspected(
                            [[write_answer(Answer({}, Report(outcome="pass")))] for _ in jobs]
                        )
                    )


class Bench:
    def __init__(self, plan):
        self.now, self.workers, self.reasons = 1000.0, [], {}
        self.pool = Pool(self._start, 1)
        self.station = FrameQueue(plan, self._decide)
        self.pool.add(self.station)
        self.pool.want(plan)

    def send(self, *names, **expect):
        for name in names:
            self.station.admit(FrameHeader(id=name, expect=expect), Payload(b""), self.now)

    def run(self, seconds, working=slice(None)):
        for _ in range(round(seconds * 100)):
            self.pool.tick(self.now)
            self.pool.dispatch(self.now)
            self.now += 0.01
            for worker in self.workers[working]:
                worker.work()

    def _start(self, tell):
        self.workers.append(Puppet(tell))
        return self.workers[-1]

    def _decide(self, frame, answers):
        self.reasons[frame.header.id] = answers[0].reason


@pytest.fixture
def bench(home, monkeypatch):
    station = {"deadline_ms": 10_000, "inspections": {"kind": {"inspector": "component-classify"}}}
    planner = Planner(Config(stations={"a": station}), Plugins(), Registry(home))
    bench = Bench(planner.plan("a", "default"))
    monkeypatch.setattr(time, "monotonic", lambda: bench.now)
    bench.send("1", "2", "3")
    bench.run(1)
    return bench


def test_the_batch_mates_of_a_frame_that_hangs_are_tried_alone_and_it_is_not_tried_for_ever(bench):
    bench.send("before")
    bench.send("poison", hang=True)
    bench.run(40)
    assert (bench.reasons["before"], bench.reasons["poison"]) == ("ok", "timeout")
    assert [worker.killed for worker in bench.workers] == [True, True, False]


@pytest.mark.parametrize("then", [None, MemoryExceeded(2000, spent=True), Ended("signal 9")])
def test_a_leaking_worker_serves_until_its_successor_can_unless_it_cannot_wait(bench, then):
    (leaking,) = bench.workers
    leaking.tell(MemoryExceeded(1000, spent=False))
    if then:
        leaking.tell(then)
    bench.send("meanwhile")
    bench.run(2, working=slice(1))
    assert ("meanwhile" in bench.reasons) == (then is None)
    bench.run(2)
    assert bench.reasons["meanwhile"] == "ok"
    assert len(bench.workers) == 2
    assert leaking.killed or isinstance(then, Ended)
    assert not bench.pool.missing_workers(bench.station.plan)


def test_a_slow_disk_does_not_shrink_batches(bench):
    station, sizes = bench.station, []
    bench.send(*map(str, range(100, 500)))
    for _ in range(8):
        batch = station.take_batch({station.plan.id}, 1, 0.05, bench.now)
        bench.now += 0.2  # The loop was in a commit.
        answers = [[write_answer(Answer({}, Report(outcome="pass")))]] * len(batch)
        station.answer(batch, answers, bench.now, took_s=0.002 * len(batch))
        sizes.append(len(batch))
    assert sizes[-1] >= 20
