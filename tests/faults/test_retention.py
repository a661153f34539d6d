"""What the journal drops, and what it never does."""

import math
import sqlite3
from contextlib import closing

import pytest

from linelens.journal.store import Journal, Transaction
from linelens.journal.sweeping import Bounds
from support import eventually
from support.equipment import problem
from support.journal import column, decision, review_of

ALL_MAY_GO = Bounds(math.inf, math.inf, math.inf, math.inf, last_result=299, last_notice=300)


@pytest.fixture
def journal(tmp_path):
    """300 of everything, from the times 1 to 300."""
    times = range(1, 301)
    with closing(Journal(tmp_path)) as journal:
        rows = {
            "verdicts": [review_of(7)],
            "notices": [(at, at, at, "summary", "", None, False, b"{}") for at in times],
            "commands": [(str(at), at, b"{}", b"{}") for at in times],
            "sequences": [("s", str(at), 1, at) for at in times],
            "boards": [("r", "open", 0, 1, None), *(("r", str(at), 1, None, at) for at in times)],
            "sites": [("r", str(serial), "s", "", "{}") for serial in ("open", *times)],
        }
        decisions = [decision(str(at), at=at, marks=[b"%d" % at]) for at in times]
        journal.commit(Transaction(decisions=decisions, rows=rows))
        yield journal


def swept(journal, **bounds):
    """The results that are left."""
    while journal.sweep(ALL_MAY_GO._replace(**bounds), 16).more:
        pass
    return column(journal, "SELECT id FROM results")


def test_age_reaches_every_table_but_spares_reviews_marks_and_open_boards(journal):
    assert swept(journal, keep_since=201) == [7, *range(201, 301)]
    tables = "verdicts", "notices", "sequences", "boards", "sites", "marks", "commands"
    left = [column(journal, f"SELECT count(*) FROM {table}")[0] for table in tables]
    assert left == [102, 100, 100, 101, 101, 300, 0]
    assert journal.result_of(b"300", since=0) is None


def test_size_drops_the_oldest_and_no_more_than_it_must(journal):
    budget = journal.sweep(Bounds(0, 0, 0, math.inf, 0, 0), 1).used_bytes * 0.7
    left = swept(journal, keep_since=0, max_bytes=budget)
    assert 100 < len(left) < 250
    assert left == [7, *range(left[1], 301)]
    assert column(journal, "SELECT min(id) FROM notices")[0] in (left[1] - 1, left[1])
    assert journal.sweep(ALL_MAY_GO._replace(keep_since=0), 1).used_bytes <= budget


def test_nothing_goes_that_is_awaited_or_could_be_asked_for_again(journal):
    assert len(swept(journal, repeats_since=0, max_bytes=0, last_notice=0)) == 300
    assert swept(journal, max_bytes=0, last_result=50, last_notice=20) == [7, *range(51, 301)]
    assert column(journal, "SELECT id FROM notices") == [*range(20, 301)]


def test_a_step_is_small(journal):
    assert journal.sweep(ALL_MAY_GO, 16).more
    assert len(column(journal, "SELECT id FROM results")) >= 300 - 17


def test_an_engine_keeps_what_the_broker_or_a_sink_lacks_and_never_reuses_a_row(make_line):
    line = make_line("""
        journal = { repeat_window_s = 0.01, keep_days = 1e-7, budget_mb = 0.3 }
        sinks.book.sink = "probe-sink"
        stations.a = { deadline_ms = 20000, inspections.kind.inspector = "probe" }
    """).start()

    def rows(table="results"):
        with closing(sqlite3.connect(line.engine.home / "journal.sqlite")) as journal:
            return [row for (row,) in journal.execute(f"SELECT id FROM {table}")]

    def send(numbers):
        for number in numbers:
            line.dealer.ask("a", {"id": number, "meta": {"ballast": ["x" * 200] * 150}})
        eventually(lambda: not rows("fingerprints"))  # So a step has come after them.

    line.broker.stop()
    send(range(20))
    assert len(rows()) == 20
    eventually(
        lambda: (book := line.engine.folder / "logbook").exists() and "19" in book.read_text()
    )
    (orders := line.engine.folder / "sink-orders").write_text("raise")
    line.broker.start()
    send(range(20, 40))
    line.mqtt.wait("verdicts", 40)
    eventually(lambda: rows() == [*range(21, 41)])
    assert "may not be dropped" in problem(line, "journal.budget_mb")
    orders.unlink()
    eventually(lambda: rows() == [40])
    assert len((line.engine.folder / "logbook").read_text().splitlines()) == 40
    send([40])
    eventually(lambda: rows() == [41])
