"""Whatever happens in whatever order, a station decides each frame once, and in time."""

import json
from collections import Counter
from dataclasses import replace

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from linelens.inspection.jobs import Answer, Payload
from linelens.inspection.plans import Plan
from linelens.inspection.steps import Step
from linelens.inspection.verdicts import write_answer
from linelens.sdk import Report
from linelens.stations import queue as station_module
from linelens.stations.queue import FrameQueue
from linelens_contracts import FrameHeader

PASS = [write_answer(Answer({}, Report(outcome="pass")))]


def plan(*views):
    return Plan("e", "s", 1.0, (Step("kind", "probe", None, views),))


class StationMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.now = 0.0
        self.station = FrameQueue(plan("a", "b"), self.decide)
        self.plans = {self.station.plan.id}
        self.admitted, self.decided, self.batches = set(), Counter(), []
        self.wanted = []

    def decide(self, frame, answers):
        self.decided[frame] += 1
        if answers[0].outcome == "pass":
            assert self.now - frame.accepted_tick < frame.plan.deadline_s

    @rule(
        name=st.sampled_from("xy"),
        views=st.lists(st.sampled_from("abc")),
        serial=st.sampled_from("12"),
    )
    def arrive(self, name, views, serial):
        for view in views:
            header = FrameHeader(id=name, view=view, serial=serial)
            self.admitted.add(self.station.admit(header, Payload(serial.encode()), self.now))

    @rule(serial=st.sampled_from("12"))
    def trigger(self, serial):
        frame = self.station.trigger(FrameHeader(id="x", serial=serial), self.now)
        self.admitted.add(frame)
        self.wanted += [(frame, view) for view in sorted(frame.plan.views)]

    @precondition(lambda self: self.wanted)
    @rule(works=st.booleans())
    def take_picture(self, works):
        frame, view = self.wanted.pop(0)
        if works:
            self.station.supply(frame.key, view, Payload(frame.header.serial.encode()))
        else:
            self.station.fail_triggered(view, Report(outcome="error"))

    @rule(views=st.sampled_from([("",), ("a",), ("a", "b")]), deadline_s=st.sampled_from([0.2, 1]))
    def swap(self, views, deadline_s):
        self.station.plan = replace(plan(*views), deadline_s=deadline_s)
        self.plans.add(self.station.plan.id)

    @rule()
    def dispatch(self):
        if batch := self.station.take_batch(self.plans, 1, 0.05, self.now):
            for frame in batch:
                assert frame.plan is batch[0].plan
                assert frame.plan.views <= frame.views.keys()
                assert {each.data.decode() for each in frame.views.values()} == {
                    frame.header.serial
                }
            self.batches.append(batch)

    @precondition(lambda self: self.batches)
    @rule(dies=st.booleans(), took=st.sampled_from([0.001, 0.001, 1.2]))
    def finish(self, dies, took):
        self.now += took
        batch = self.batches.pop(0)
        if dies:
            self.station.lose(batch, "killed")
        else:
            self.station.answer(batch, [PASS] * len(batch), self.now)
        self.station.expire(self.now)

    @rule(seconds=st.sampled_from([0.001, 0.3, 0.96]))
    def wait(self, seconds):
        self.now += seconds
        self.station.expire(self.now)

    @invariant()
    def each_frame_is_decided_once_by_its_deadline(self):
        assert set(self.decided.values()) <= {1}
        for frame in self.admitted - self.decided.keys():
            assert self.now - frame.accepted_tick < frame.plan.deadline_s
        assert self.station.idle == (self.admitted == self.decided.keys())


TestStation = StationMachine.TestCase


def test_the_engines_own_verdict_drops_a_null_as_an_inspected_one_does():
    expected = []
    steps = (Step("kind", "probe", None, expect={"label": "led"}),)
    station = FrameQueue(Plan("e", "s", 1, steps), lambda _, it: expected.append(it[0].report))
    header = FrameHeader(id="x", expect={"label": None, "kind": {"text": None}})
    station.refuse(header, Report(outcome="error"), 0)
    assert json.loads(b"{%b}" % expected[0])["expect"] == {"label": "led"}


def test_a_full_queue_refuses_at_once_and_takes_frames_again_later(monkeypatch):
    monkeypatch.setattr(station_module, "MAX_OPEN_BYTES", 25)
    reasons = []
    station = FrameQueue(plan(""), lambda _, answers: reasons.append(answers[0].reason))
    for name in "abc":
        station.admit(FrameHeader(id=name), Payload(bytes(10)), 0)
    assert reasons == ["overrun"]
    station.answer(station.take_batch({station.plan.id}, 1, 0.05, 0), [PASS], 0)
    station.admit(FrameHeader(id="d"), Payload(bytes(10)), 0)
    assert reasons == ["overrun", "ok"]


def test_frames_may_queue_only_while_every_recent_one_was_quick():
    station = FrameQueue(plan(""), lambda *_: None)

    def depth_after(seconds, count=1):
        for _ in range(count):
            station.admit(FrameHeader(id="f"), Payload(b""), 0)
            station.answer(station.take_batch({station.plan.id}, 1, 1, 0), [PASS], 0, seconds)
        return station.depth(alone=False)

    assert depth_after(0.01, 5) == 1
    assert depth_after(0.01, 20) > 1
    station.plan = plan("")
    assert station.depth(alone=True) == 1
    assert 1 < depth_after(0.01, 25) < station.depth(alone=True)
    assert 1 < depth_after(0.03) == station.depth(alone=True)
    assert depth_after(0.2) == depth_after(0.01, 100) == 1
