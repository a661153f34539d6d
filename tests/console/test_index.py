"""Searches and counts, against a plain reading of the same frames."""

import json
import random
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linelens.console.history import trends
from linelens.console.history.index import Index
from linelens.console.history.search import NEWEST, Filter, Period, find, similar_serials
from linelens.journal.opening import connect

START = 1_800_000_000
RESULTS = [("pass", "ok"), ("fail", "short"), ("fail", "open"), ("review", "unsure")]


class Frame(NamedTuple):
    at: float
    row: int
    station: str
    serial: str
    outcome: str
    reason: str
    challenge: bool


def fill(home, count, seed=1):
    """Several frames share a time, and the clock is set back now and then."""
    rng, frames = random.Random(seed), []
    for row in range(1, count + 1):
        at = START + row // 3 * 47.5 - 5000 * (rng.random() < 0.01) + seed
        where = rng.choice("ab"), f"SN{row % 50}"
        frames.append(Frame(at, row, *where, *rng.choice(RESULTS), rng.random() < 0.02))
    with closing(connect(home, writing=True)) as journal, journal:
        journal.execute("BEGIN")
        for it in frames:
            body = json.dumps({"outcome": it.outcome, "reason": it.reason}).encode()
            result = it.row, it.station, it.at, body
            journal.execute("INSERT INTO results VALUES (?, ?, ?, 0, 1, ?, 0)", result)
            fields = {"meta": {"challenge": True}, "challenge": it.challenge}
            verdict = (
                it.row,
                it.station,
                it.serial,
                it.at,
                json.dumps(fields, separators=",:").encode(),
            )
            values = "NULL, ?, 'decision', ?, 'kind', 'f', ?, '', '', ?, ?"
            journal.executemany(f"INSERT INTO verdicts VALUES ({values})", [verdict] * 2)
    return frames


def caught_up(home):
    index = Index(home)
    while index.refresh():
        pass
    return index


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    frames = fill(home := tmp_path_factory.mktemp("index"), 9000)
    return caught_up(home), frames


def matching(frames, wanted):
    since, until = wanted.span
    keys = wanted.model_dump(exclude={"since", "until"}, exclude_none=True).items()
    return [f for f in frames if since <= f.at < until and all(getattr(f, k) == v for k, v in keys)]


moments = st.none() | st.integers(-1000, 150_000).map(
    lambda s: datetime.fromtimestamp(START + s, UTC)
)
stations = st.sampled_from([None, "a", "gone"])


@given(
    st.builds(
        Filter,
        station=stations,
        since=moments,
        until=moments,
        serial=st.sampled_from([None, None, "SN7"]),
        outcome=st.sampled_from([None, "fail", "review"]),
        reason=st.sampled_from([None, None, "short"]),
    )
)
def test_the_pages_of_a_search_hold_each_match_once_newest_first(stored, wanted):
    index, frames = stored
    found, page = [], [NEWEST]
    with index.reading() as database:
        while page := find(database, wanted, page[-1], 97):
            found += page
    places = [frame[:2] for frame in matching(frames, wanted)]
    assert found == (places if wanted.serial else sorted(places))[::-1]


@given(st.builds(Period, station=stations, since=moments, until=moments), st.sampled_from([0, 345]))
def test_each_step_and_reason_is_counted_exactly_without_known_bad_boards(stored, period, zone):
    index, frames = stored
    frames = [frame for frame in matching(frames, period) if not frame.challenge]
    with index.reading() as database:
        found = trends.statistics(database, period, zone * 60)
    step, shift = found["step_s"], zone * 60
    wanted = Counter(((f.at + shift) // step * step - shift, f.outcome) for f in frames)
    counted = {(it["start"], key): it[key] for it in found["steps"] for key in it if key != "start"}
    assert +Counter(counted) == wanted
    reasons = Counter(frame.reason for frame in frames if frame.outcome != "pass")
    assert {each["reason"]: each["count"] for each in found["reasons"]} == reasons


def test_a_serial_that_is_typed_in_part_is_suggested(stored):
    with stored[0].reading() as database:
        assert similar_serials(database, " sn4") == ["SN4", *(f"SN4{n}" for n in range(10))]


def test_it_forgets_what_the_journal_dropped_and_starts_over_for_another(tmp_path):
    def everything(index):
        with index.reading() as database:
            steps = trends.statistics(database, Period(), 0)["steps"]
            rows = {row for _, row in find(database, Filter(), NEWEST, 1000)}
        return rows, sum(step["pass"] + step["fail"] + step["review"] for step in steps)

    frames, index = fill(tmp_path, 60, seed=3), caught_up(tmp_path)
    with closing(connect(tmp_path, writing=True)) as journal:
        journal.execute("DELETE FROM results WHERE id <= 29 AND id != 5")
        journal.execute("INSERT INTO counters VALUES ('dropped', 29)")
    whole = [f for f in frames if f.at >= frames[29].at and not f.challenge]
    assert everything(index) == ({5, *range(30, 61)}, len(whole))

    for path in tmp_path.glob("journal.*"):
        path.unlink()
    frames = fill(tmp_path, 70, seed=2)
    assert everything(caught_up(tmp_path)) == (
        {*range(1, 71)},
        sum(not f.challenge for f in frames),
    )
