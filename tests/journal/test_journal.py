import csv
import io
import json
import time

import pytest

from linelens.boards.boards import Boards
from linelens.config import Config
from linelens.journal.pending import PendingWrites
from linelens.journal.store import Journal, Transaction
from support.journal import decision


@pytest.fixture
def journal(home):
    home.mkdir()
    yield (opened := Journal(home))
    opened.close()


def test_export_gives_every_verdict_in_order_or_those_of_one_board(cli, journal):
    journal.commit(Transaction(decisions=[decision(str(n), f"SN{n % 500}") for n in range(2500)]))

    def frames(*options):
        lines = cli("verdicts", "export", *options).stdout.splitlines()
        return [int(json.loads(line)["frame"]) for line in lines]

    assert frames() == list(range(2500))
    assert frames("--serial", "SN7") == list(range(7, 2500, 500))


def test_csv_keeps_a_senders_text_as_text(cli, journal):
    journal.commit(Transaction(decisions=[decision("=1+1", 'a,"b"\nc')]))
    (row,) = csv.DictReader(io.StringIO(cli("verdicts", "export", "--format", "csv").stdout))
    assert (row["frame"], row["serial"], row["outcome"]) == ("'=1+1", 'a,"b"\nc', "pass")


def test_with_no_journal_export_is_empty_and_makes_none(cli, home):
    done = cli("verdicts", "export")
    assert (done.returncode, done.stdout, home.exists()) == (0, "", False)


def test_an_open_board_does_not_wait_longer_because_the_clock_was_set_back(journal):
    journal.commit(Transaction(rows={"boards": [("r", "SN1", 0, time.time() + 86_400, None)]}))
    station = {"inspections": {"kind": {"inspector": "probe"}}}
    config = Config(stations={"s": station}, routes={"r": {"stations": ["s"], "timeout_s": 60}})
    boards = Boards("e", journal, writes := PendingWrites(journal), lambda: True, lambda: True)
    boards.configure(config)
    boards.tick(time.monotonic() + 61)
    ((*_, summary),) = writes.rows["notices"]
    assert json.loads(summary)["reason"] == "missing-report"
