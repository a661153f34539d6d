"""A short run of the fault harness, and proof that it can fail."""

import time
from contextlib import closing
from functools import partial

import pytest

from linelens.inspection.jobs import Answer
from linelens.inspection.verdicts import Inspection, make_result, make_verdict
from linelens.sdk import Report
from linelens_contracts import BoardSummary, FrameHeader, Outcome, Ready
from linelens_sim.faults import FaultyLine, records, timing
from linelens_sim.faults.ledger import Changeover, Heard, Ledger, Span

FORGETFUL_OUTBOX = """
from linelens.bus.outbox import Outbox

def forget_the_backlog(self, journal, *others, begin=Outbox.__init__):
    begin(self, journal, *others)
    self._delivered = self._published = journal.end

Outbox.__init__ = forget_the_backlog
"""


@pytest.fixture
def line(tmp_path, mosquitto):
    with closing(FaultyLine(tmp_path, mosquitto, seed=8, rate=4)) as line:
        yield line


def test_the_promise_holds_through_mixed_faults(line):
    line.start()
    brief = [partial(fault, 1) for fault in (line.freeze_engine, line.refuse_messages)]
    line.suffer(
        [line.kill_engine, line.kill_in_an_outage, line.kill_worker, line.change_over, *brief]
    )
    audit = line.audit()
    assert audit.breaches == {}
    assert audit.frames == len(line.ledger.good) == audit.reasons.total()
    assert {"ok", "wrong-part"} <= audit.reasons.keys() and audit.summaries


@pytest.mark.slow
def test_the_harness_catches_an_outbox_that_forgets(line, tamper, monkeypatch):
    monkeypatch.setattr(line, "_wait_for_boards_and_sink", lambda: None)  # Some never come.
    tamper(FORGETFUL_OUTBOX)
    line.start()
    line.kill_in_an_outage()
    assert len(line.audit().breaches["lost"]) >= 10


def messages(frame, n, outcome="fail"):
    inspection = Inspection(engine="e", station="s", name="kind", inspector="probe", model=None)
    verdict = make_verdict(
        inspection, FrameHeader(id=frame), Answer({}, Report(outcome=outcome)), n
    )
    result = make_result(frame, "B1", n, Outcome(outcome), "ok")
    return [Heard("p/verdicts/s/kind", verdict.to_json()), Heard("p/results/s", result.to_json())]


A, B, B_PASSED = messages("a", 1), messages("b", 2), messages("b", 2, "pass")


@pytest.mark.parametrize(
    ("heard", "unrecorded", "breach"),
    [
        (A + B + A, None, None),
        (A + B[1:], None, "lost"),
        (A + B + messages("b", 3), None, "decided twice"),
        (A + B_PASSED, None, "a bad part passed"),
        (B + A, None, "out of order, or after a gap"),
        (A + B + messages("c", 3), None, "never sent"),
        (A + B, B[0][1], "not in the journal"),
    ],
)
def test_the_ledger_knows_each_kind_of_breach(heard, unrecorded, breach):
    ledger = Ledger(["kind"])
    ledger.good, ledger.acknowledged = {"a": True, "b": False}, {"a": 0, "b": 0}
    audit = ledger.audit(heard, {each.payload for each in heard} - {unrecorded})
    assert list(audit.breaches) == ([breach] if breach else [])


@pytest.fixture
def ledger():
    ledger = Ledger(["kind"])
    ledger.good, ledger.sent, ledger.acknowledged = {"b": True}, {"b": 10}, {"b": 11}
    return ledger


def summary(outcome, *sites, revision=1):
    same = {"attempt": 0, "reason": "ok", "first_outcome": "pass"}
    sites = [{"station": "s", "site": "", "frame": "b", "outcome": it} | same for it in sites]
    fields = {"serial": "B1", "route": "r", "revision": revision, "code": 1, "challenge": False}
    fields |= {"outcome": outcome, "missing": [], "sites": sites, "engine": "e", "at": 0}
    return Heard("p/boards", BoardSummary(**fields, reason="ok", first_outcome="pass").to_json())


@pytest.mark.parametrize(
    ("summaries", "breach"),
    [
        ([summary("fail", "fail")] * 2, None),
        ([], "a board has no summary"),
        ([summary("fail", "fail"), summary("fail")], "a board summed up twice"),
        ([summary("fail", "error")], "a summary differs from its frames"),
        ([summary("pass"), summary("fail", "fail", revision=2)], "a board passed with no evidence"),
        ([summary("error")], "a fail is not in its board's summary"),
    ],
)
def test_the_audit_knows_each_breach_in_a_summary(ledger, summaries, breach):
    audit = ledger.audit(heard := messages("b", 1), [heard[0].payload])
    records.audit_summaries(audit, ledger, summaries, ["s"])
    assert list(audit.breaches) == ([breach] if breach else [])


def test_the_audit_finds_a_sink_or_an_export_that_differs(ledger):
    audit = ledger.audit(heard := messages("b", 1), [heard[0].payload])
    records.audit_copy(audit, "the sink", [B_PASSED[0].payload])
    records.audit_csv(audit, "frame,inspection,outcome,reason\nb,kind,pass,ok\n")
    assert [*audit.breaches] == ["not in the sink", "only in the sink", "differs in the CSV export"]


@pytest.mark.parametrize(("ready_until", "ready_s"), [(14, 3), (30, 9)])
def test_the_audit_times_readiness_while_a_result_is_held_up(ledger, ready_until, ready_s):
    beats = [
        Heard("p/ready/s", Ready(ready=at < ready_until, beat=at, recipe="").to_json(), at)
        for at in range(20)
    ]
    heard = beats + [each._replace(tick=20) for each in messages("b", 1)]
    audit = ledger.audit(heard, [heard[-2].payload])
    timing.audit_readiness(audit, ledger, heard)
    assert (audit.longest_ready_s, bool(audit.breaches)) == (ready_s, ready_s > 5)


@pytest.mark.parametrize(
    ("changed", "wrong"), [((8, 9), True), ((9, 12), False), ((12, 13), False)]
)
def test_the_audit_knows_the_recipe_of_a_frames_time(ledger, changed, wrong):
    audit = ledger.audit(heard := messages("b", 1), [heard[0].payload])
    ledger.changeovers.append(Changeover("s", "fans", Span(*changed)))
    timing.audit_recipes(audit, ledger, "default")
    assert bool(audit.breaches) is wrong


@pytest.mark.parametrize("after_s", [0, 60])
def test_the_audit_finds_a_pass_that_a_slow_disk_made_late(ledger, after_s):
    heard = [it._replace(tick=time.monotonic() + after_s) for it in messages("b", 1, "pass")]
    audit = ledger.audit(heard, [heard[0].payload])
    ledger.slow_disk.append(Span(0, float("inf")))
    timing.audit_slow_disk(audit, ledger, heard, deadline_s=30)
    assert bool(audit.breaches) is bool(after_s)
