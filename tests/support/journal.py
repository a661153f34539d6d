"""Rows for a journal that no engine writes."""

import sqlite3
from contextlib import closing

from linelens.inspection.jobs import Answer
from linelens.inspection.verdicts import Inspection, Moment, make_result, make_verdict, write_answer
from linelens.journal.events import ResultEvent
from linelens.journal.store import Decision, verdict_row
from linelens.sdk import Report
from linelens.stations.decisions import rule
from linelens_contracts import FrameHeader, Outcome
from support import ROOT

INSPECTION = Inspection(engine="e", station="s", name="kind", inspector="probe", model=None)


def decision(frame, serial=None, at=100, marks=()):
    header = FrameHeader(id=frame, serial=serial)
    result = make_result(frame, serial, 1, Outcome.PASS, "ok")
    verdict = make_verdict(INSPECTION, header, Answer({}, Report(outcome="pass")), 0, result)
    event = ResultEvent("s", at, 0, 1, result.to_json(), False, [("kind", verdict.to_json())])
    return Decision(event, frame, serial, [("pass", "ok")], [frame.encode()], marks)


def make_verdicts(plan, header, answers, took_s, n):
    written = list(map(write_answer, answers))
    return rule(plan, header, written, took_s, n, Moment.now()).event.verdicts


def review_of(row):
    """A row of `verdicts`, as an operator's decision on that result makes."""
    return None, *verdict_row(row, "operator", decision(str(row)).event.verdict(0), 100, b"{}")


def restore(home, number):
    """Puts the kept journal of that format in `home`."""
    home.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path := home / "journal.sqlite")) as journal:
        journal.executescript((ROOT / f"tests/upgrade/journal-format-{number}.sql").read_text())
    return path


def column(journal, query):
    return [value for (value,) in journal._all(query)]
