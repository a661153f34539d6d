import csv
import io
import json
import sqlite3

import pytest

from linelens.jobs import Answer
from linelens.journal.formats import JOURNAL_FORMAT
from linelens.journal.reads import Entry
from linelens.journal.store import Changes, Decision, Journal
from linelens.sdk import LinelensError, Report
from linelens.verdicts import Inspection, make_verdict
from linelens_contracts import FrameHeader

INSPECTION = Inspection(engine="e", station="s", name="kind", inspector="probe", model=None)


def decision(frame, serial=None, at=100):
    header = FrameHeader(id=frame, serial=serial)
    verdict = make_verdict(INSPECTION, header, Answer({}, Report(outcome="pass")), 0)
    entry = Entry("s", at, 0, 1, frame.encode(), False, [("kind", verdict.to_json())])
    return Decision(entry, [verdict], [frame.encode()])


@pytest.fixture
def journal(home):
    home.mkdir()
    yield (opened := Journal(home))
    opened.close()


def test_export_gives_every_verdict_in_order_or_those_of_one_board(cli, journal):
    journal.commit(Changes(decisions=[decision(str(n), f"SN{n % 500}") for n in range(2500)]))

    def frames(*options):
        lines = cli("verdicts", "export", *options).stdout.splitlines()
        return [int(json.loads(line)["frame"]) for line in lines]

    assert frames() == list(range(2500))
    assert frames("--serial", "SN7") == list(range(7, 2500, 500))


def test_csv_keeps_a_senders_text_as_text(cli, journal):
    journal.commit(Changes(decisions=[decision("=1+1", 'a,"b"\nc')]))
    (row,) = csv.DictReader(io.StringIO(cli("verdicts", "export", "--format", "csv").stdout))
    assert (row["frame"], row["serial"], row["outcome"]) == ("'=1+1", 'a,"b"\nc', "pass")


def test_with_no_journal_export_is_empty_and_makes_none(cli, home):
    done = cli("verdicts", "export")
    assert (done.returncode, done.stdout, home.exists()) == (0, "", False)


def test_a_repeat_is_known_only_within_the_window(journal):
    journal.commit(Changes(decisions=[decision("old", at=100), decision("new", at=200)]))
    assert journal.result_of(b"old", since=50) == (b"old", False)
    assert journal.result_of(b"old", since=150) is None
    journal.commit(Changes(forget_before=150))
    assert [journal.result_of(each, since=0) for each in (b"old", b"new")] == [None, (b"new", 0)]


@pytest.mark.parametrize("fault", ["newer", "damaged"])
def test_a_journal_that_cannot_be_used_is_left_untouched(tmp_path, fault):
    path = tmp_path / "journal.sqlite"
    if fault == "newer":
        sqlite3.connect(path).execute(
            f"PRAGMA user_version = {JOURNAL_FORMAT + 1}"
        ).connection.close()
    else:
        path.write_bytes(b"rubbish" * 999)
    before = path.read_bytes()
    with pytest.raises(LinelensError, match=r"journal\.sqlite"):
        Journal(tmp_path)
    assert path.read_bytes() == before
