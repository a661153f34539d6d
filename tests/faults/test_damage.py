"""A journal that is damaged, locked or gone."""

import random
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest

from linelens.journal.opening import connect
from linelens.journal.reads import Reader
from linelens.journal.recovery import rebuilding
from linelens.journal.recovery.snapshot import LEAP
from linelens.journal.store import Journal, Transaction
from support import eventually, png
from support.equipment import problem, station_status
from support.journal import column, decision, review_of

PAGE, ROWS = 4096, 200
RECIPES = """
sinks.book.sink = "probe-sink"
stations.a.deadline_ms = 20000
stations.a.recipe = "first"
stations.a.recipes.first.inspections.kind.inspector = "probe"
stations.a.recipes.second.inspections.kind.inspector = "probe"
stations.a.sources.drop = { source = "hot-folder", settings.folder = "drop" }
"""


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """The home of an engine that was killed with all its results undelivered."""
    home = tmp_path_factory.mktemp("sound")
    counters, state = {"results/s": ROWS, "followed": ROWS}, {"recipe/s": "chosen"}
    with closing(Journal(home)) as journal:
        decisions = [decision(str(row), marks=[b"%d" % row]) for row in range(1, ROWS + 1)]
        rows = {"counters": counters.items(), "state": state.items(), "verdicts": [review_of(7)]}
        journal.commit(Transaction(decisions=decisions, rows=rows))
        journal.snapshot.save(ROWS - 5, {"results/s": ROWS - 5}, state, exact=False)
    return home


def overwrite(path, start, data):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(data)


def read_all(journal):
    """Mends it, if that shows damage."""
    with suppress(sqlite3.Error):
        return journal.results_after(0, 2 * ROWS)
    eventually(journal.mend)
    return journal.results_after(0, 2 * ROWS)


def test_whichever_page_is_damaged_little_is_lost_and_no_number_comes_twice(sound, tmp_path):
    rng, lost = random.Random(8), []
    pages = (sound / "journal.sqlite").stat().st_size // PAGE
    with closing(Journal(shutil.copytree(sound, tmp_path / "whole"))) as journal:
        whole = dict(read_all(journal))
    for page in [0, *rng.sample(range(1, pages), 24)]:
        home = shutil.copytree(sound, tmp_path / str(page))
        start, size = rng.choice([(0, PAGE), (2000, 1000)]) if page else (0, PAGE)
        overwrite(home / "journal.sqlite", page * PAGE + start, rng.randbytes(size))
        with closing(Journal(home)) as journal:
            entries = dict(read_all(journal))
            assert entries.items() <= whole.items()
            assert journal.counters["results/s"] >= ROWS <= journal.newest
            assert journal.state == {"recipe/s": "chosen"}
            assert len(entries) == ROWS or list(home.glob("journal-damaged-*.sqlite"))
            lost.append(ROWS - len(entries))
    assert lost[0] == ROWS
    assert 0 < sorted(lost)[len(lost) * 3 // 4] <= 8  # A page of verdicts.


def test_a_large_journal_hands_on_what_is_needed_and_what_was_reviewed(
    sound, tmp_path, monkeypatch
):
    monkeypatch.setattr(rebuilding, "HISTORY", 10)
    home = shutil.copytree(sound, tmp_path / "home")
    with closing(sqlite3.connect(home / "journal.sqlite")) as database, database:
        database.execute("INSERT INTO counters VALUES ('delivered', 180), ('sinks.x', 150)")
        database.execute("DELETE FROM fingerprints WHERE result < 170")
        database.execute("UPDATE verdicts SET body = x'00' WHERE id = 160")
    with closing(connect(home, writing=False)) as database, pytest.raises(sqlite3.Error):
        Reader(database).results_after(150, 20)  # As a sink's process would find it.
    with closing(Journal(home)) as journal:
        assert column(journal, "SELECT id FROM results") == [7, *range(151, 160), *range(161, 201)]
        assert column(journal, "SELECT role FROM verdicts WHERE result = 7")[1:] == ["operator"]
        assert journal.is_marked(b"1")


def test_a_replacement_that_a_kill_cut_short_is_finished(sound, tmp_path):
    home = shutil.copytree(sound, tmp_path / "home")
    (home / "journal.sqlite").rename(home / "journal-rebuilt-1.sqlite")
    (home / "journal.sqlite-wal").write_bytes(b"of the damaged one")
    with closing(Journal(home)) as journal:
        assert len(read_all(journal)) == ROWS
    assert (home / "journal-damaged-1.sqlite-wal").read_bytes() == b"of the damaged one"


def test_with_no_memo_either_rows_still_go_on_above_all_that_were(tmp_path):
    (tmp_path / "journal.sqlite").write_bytes(b"rubbish" * 999)
    with closing(Journal(tmp_path)) as journal:
        assert journal.newest > 10**12


def test_an_engine_goes_on_through_damage_with_its_recipe_and_its_count(make_line):
    line = make_line(RECIPES)
    (drop := line.engine.folder / "drop").mkdir()
    path, book = line.engine.home / "journal.sqlite", line.engine.folder / "logbook"
    book.touch()  # The sink may not have written by the time that it is read.
    line.start()
    first = line.dealer.ask("a", {"id": "first", "recipe": "second"})
    (drop / "old.png").write_bytes(png())
    line.mqtt.verdict("old")

    path.unlink()  # While it runs, so that all can be read through the open file.
    assert "removed" in problem(line, "has been replaced")
    station_status(line, "a", ready=True, recipe="second")
    assert line.dealer.ask("a", {"id": "first", "recipe": "second"}) == first
    (drop / "new.png").write_bytes(png(50))
    assert line.mqtt.verdict("new")["result"]["n"] == 3
    eventually(lambda: "new" in book.read_text())
    assert [verdict["frame"] for verdict in line.journal()] == ["first", "old", "new"]

    line.engine.kill()
    shutil.rmtree(drop), drop.mkdir()
    path.with_name("journal.sqlite-wal").unlink()
    path.write_bytes(rubbish := b"rubbish" * 9999)
    line.engine.launch()
    kept = problem(line, "not a database").split()[-1]
    assert path.with_name(kept).read_bytes() == rubbish
    assert line.dealer.ask("a", {"id": "after"})["n"] > LEAP
    assert line.mqtt.verdict("after").items() >= {"recipe": "second", "outcome": "pass"}.items()
    eventually(lambda: "after" in book.read_text())
    assert line.engine.stop() == 0
    with closing(Journal(line.engine.home)) as journal:
        assert column(journal, "SELECT id FROM results")[0] > LEAP


def test_a_restart_in_an_outage_repeats_no_n_and_keeps_the_recipe(make_line):
    line = make_line(RECIPES.rpartition("stations.a.sources")[0]).start()
    with closing(sqlite3.connect(line.engine.home / "journal.sqlite")) as blocker:
        blocker.execute("BEGIN IMMEDIATE")
        refused = line.dealer.ask("a", {"id": "x", "recipe": "second"})
        assert (refused["reason"], refused["n"]) == ("journal-unavailable", 1)
        line.engine.kill()
        line.mqtt.status("offline")
        line.engine.launch()
        assert "locked" in problem(line, "the journal cannot be written")
    line.mqtt.status("ready")
    assert line.dealer.ask("a", {"id": "y"})["n"] == 2
    assert line.mqtt.verdict("y")["recipe"] == "second"
