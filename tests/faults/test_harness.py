"""A short run of the fault harness, and proof that it can fail."""

from contextlib import closing

import pytest

from linelens.inspection.jobs import Answer
from linelens.inspection.verdicts import Inspection, make_result, make_verdict
from linelens.sdk import Report
from linelens_contracts import FrameHeader, Outcome
from linelens_sim.faults import FaultyLine
from linelens_sim.faults.ledger import Ledger

FORGETFUL_OUTBOX = """
from linelens.bus.outbox import Outbox

def forget_the_backlog(self, journal, *others, begin=Outbox.__init__):
    begin(self, journal, *others)
    self.results.delivered = self.results.published = journal.newest

Outbox.__init__ = forget_the_backlog
"""


@pytest.fixture
def line(tmp_path, mosquitto):
    with closing(FaultyLine(tmp_path, mosquitto, seed=8)) as line:
        yield line


def test_the_promise_holds_through_kills_and_an_outage(line):
    line.start()
    line.suffer([line.kill_engine, line.kill_in_an_outage, *[line.kill_worker] * 2])
    audit = line.audit()
    assert audit.breaches == {}
    assert audit.frames == len(line.ledger.good) == audit.reasons.total()
    assert {"ok", "wrong-part"} <= audit.reasons.keys()


def test_the_harness_catches_an_outbox_that_forgets(line, tamper):
    tamper(FORGETFUL_OUTBOX)
    line.start()
    line.kill_in_an_outage()
    assert len(line.audit().breaches["lost"]) >= 10


def messages(frame, n, outcome="fail"):
    inspection = Inspection(engine="e", station="s", name="kind", inspector="probe", model=None)
    verdict = make_verdict(
        inspection, FrameHeader(id=frame), Answer({}, Report(outcome=outcome)), n
    )
    result = make_result(frame, None, n, Outcome(outcome), "ok")
    return [("p/verdicts/s/kind", verdict.to_json()), ("p/results/s", result.to_json())]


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
    ledger.good, ledger.acknowledged = {"a": True, "b": False}, {"a", "b"}
    audit = ledger.audit(heard, {payload for _, payload in heard} - {unrecorded})
    assert list(audit.breaches) == ([breach] if breach else [])
