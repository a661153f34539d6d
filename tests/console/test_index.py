"""Searches and counts, against a plain reading of the same frames."""

import re
from collections import Counter, defaultdict
from contextlib import closing
from datetime import UTC, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linelens.console.history import trends
from linelens.console.history.clock import WallClock
from linelens.console.history.index import Index
from linelens.console.history.quality import quality
from linelens.console.history.search import NEWEST, Filter, Period, Selection, find, similar_serials
from linelens.journal.opening import connect
from support.history import START, fill

SHIFTS = {"early": time(6), "late": time(14), "night": time(22)}
PRAGUE = WallClock(ZoneInfo("Europe/Prague"), SHIFTS)


def caught_up(home):
    index = Index(home)
    while index.refresh():
        pass
    assert not index.behind
    return index


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    frames = fill(home := tmp_path_factory.mktemp("index"), 5000, every_s=190.5)
    return caught_up(home), frames


def matching(frames, wanted):
    since, until = wanted.span
    keys = wanted.model_dump(exclude={"since", "until"}, exclude_none=True).items()
    frames = [f for f in frames if f.outcome in ("fail", "review") or "part" not in dict(keys)]
    return [f for f in frames if since <= f.at < until and all(getattr(f, k) == v for k, v in keys)]


moments = st.none() | st.integers(-1000, 330_000).map(
    lambda s: datetime.fromtimestamp(START + s, UTC)
)
PERIODS = {
    "station": st.sampled_from([None, "a", "gone"]),
    "lot": st.sampled_from([None, None, "L3"]),
    "since": moments,
    "until": moments,
}
zones = st.sampled_from(["Europe/Prague", "Asia/Kathmandu", "UTC"]).map(ZoneInfo)


@settings(max_examples=40)
@given(
    st.builds(
        Filter,
        **PERIODS,
        serial=st.sampled_from([None, None, "SN7"]),
        outcome=st.sampled_from([None, "fail", "review"]),
        reason=st.sampled_from([None, None, "short"]),
        part=st.sampled_from([None, None, "C3"]),
    )
)
def test_the_pages_of_a_search_hold_each_match_once_newest_first(stored, wanted):
    index, frames = stored
    found, page = [], [NEWEST]
    with index.with_journal() as (database, journal):
        while page := find(database, journal, wanted, page[-1], 3 if wanted.serial else 397):
            found += page
    places = [frame[:2] for frame in matching(frames, wanted)]
    assert found == (places if wanted.serial else sorted(places))[::-1]


@settings(max_examples=40)
@given(st.builds(Selection, **PERIODS), zones)
def test_each_step_reason_and_part_is_counted_exactly_without_known_bad_boards(
    stored, wanted, zone
):
    index, frames = stored
    frames = [frame for frame in matching(frames, wanted) if not frame.challenge]
    with index.reading() as database:
        found = trends.statistics(database, wanted, WallClock(zone))
    starts = [step["start"] for step in found["steps"]]
    steps, reasons = Counter(), Counter()
    for frame in frames:
        steps[max(it for it in starts if it <= frame.at), frame.outcome] += frame.count
        reasons[frame.reason] += frame.count * (frame.outcome != "pass")
    counted = {(it["start"], key): it[key] for it in found["steps"] for key in it if key != "start"}
    assert +Counter(counted) == steps
    assert {each["reason"]: each["count"] for each in found["reasons"]} == +reasons
    parts = Counter(frame.part for frame in frames if frame.outcome in ("fail", "review"))
    assert {each["name"]: each["count"] for each in found["parts"]} == parts


def shift_of(at, zone):
    wall = datetime.fromtimestamp(at, zone).replace(tzinfo=None) - timedelta(hours=6)
    return f"{wall.date()} {list(SHIFTS)[wall.hour // 8]}"


@settings(max_examples=40)
@given(st.builds(Period, **PERIODS), zones, st.sampled_from(["shift", "product", "lot", "part"]))
def test_a_board_counts_once_at_a_station_and_each_call_once(stored, period, zone, way):
    def name(frame):
        return shift_of(frame.at, zone) if way == "shift" else getattr(frame, way)

    index, frames = stored
    frames, boards, wanted = [f for f in frames if not f.challenge], defaultdict(list), Counter()
    for frame in frames:
        boards[frame.station, frame.product, frame.serial or frame.row].append(frame)
    within = set(matching(frames, period))
    for own in boards.values() if way != "part" else ():
        if (first := own[0]) in within:
            wanted[name(first), "boards"] += first.count
            wanted[name(first), "first_pass"] += all(f.outcome == "pass" for f in own)
            wanted[name(first), "final_pass"] += all(
                f.outcome == "pass" or f.action == "accept" for f in own
            )
    figures = {"accept": "false_calls", "reject": "confirmed", None: "open"}
    wanted.update((name(f), figures[f.action]) for f in within if f.outcome in ("fail", "review"))
    with index.reading() as database:
        found = quality(database, period, way, WallClock(zone, SHIFTS))
    rows = {(row.name, key): getattr(row, key) for row in found.rows for key in dict(found.total)}
    assert +Counter(rows) == +wanted


def test_days_and_shifts_follow_the_clock_when_it_goes_back():
    _, edges = PRAGUE.steps(START, START + 50 * 86400)
    assert [(b - a) / 3600 for a, b in pairwise(edges[:4])] == [24, 25, 24]
    (night,) = PRAGUE.shifts(START + 86400, START + 86400)
    assert (night.name, night.until - night.since) == ("2026-10-24 night", 9 * 3600)


def test_a_serial_that_is_typed_in_part_is_suggested(stored):
    with stored[0].reading() as database:
        assert similar_serials(database, " sn124") == [f"SN124{n}" for n in range(10)]


def test_it_forgets_what_the_journal_dropped_and_starts_over_if_need_be(tmp_path):
    def everything(index):
        with index.with_journal() as (database, journal):
            steps = trends.statistics(database, Selection(), PRAGUE)["steps"]
            rows = {row for _, row in find(database, journal, Filter(), NEWEST, 1000)}
        return rows, sum(step["pass"] + step["fail"] + step["review"] for step in steps)

    frames, index = fill(tmp_path, 60, seed=3), caught_up(tmp_path)
    spared = tuple(f.row for f in frames[:29] if f.action)
    with closing(connect(tmp_path, writing=True)) as journal:
        journal.execute(f"DELETE FROM results WHERE id <= 29 AND id NOT IN {spared}")
        journal.execute("INSERT INTO counters VALUES ('dropped', 29)")
    left = {*spared, *range(30, 61)}, sum(not f.challenge for f in frames[29:])
    assert everything(index) == left
    for path in tmp_path.glob("console.sqlite*"):
        path.unlink()
    assert everything(index) == left

    for path in tmp_path.glob("journal.*"):
        path.unlink()
    frames = fill(tmp_path, 70, seed=2)
    assert everything(caught_up(tmp_path)) == (
        {*range(1, 71)},
        sum(not f.challenge for f in frames),
    )


def test_no_count_or_search_scans_all_frames(stored):
    index, statements = stored[0], []
    with index.with_journal() as (database, journal):
        database.set_trace_callback(statements.append)
        trends.statistics(database, Selection(), PRAGUE)
        quality(database, Period(), "shift", PRAGUE)
        find(database, journal, Filter(lot="L3"), (START + 10**6, 0), 50)
        database.set_trace_callback(None)
        finite = {re.sub(r"\bInf\b", "9e999", each) for each in statements}
        plans = [row[3] for it in finite for row in database.execute(f"EXPLAIN QUERY PLAN {it}")]
    reads = [it for it in plans if re.match(r"(SCAN|SEARCH) (frames|calls|f|c)(_counts)?\b", it)]
    assert reads
    assert [it for it in reads if "=?" not in it or "AUTOMATIC" in it] == []


def test_units_are_sampled_evenly_up_to_the_newest_frame(stored):
    index, frames = stored
    with index.with_journal() as (database, journal):
        found = trends.unit_series(database, journal, Period(station="a"))["frames"]
    own = {f.row: f.at for f in frames if f.station == "a" and not f.challenge}
    assert 110 < len(found) <= 121
    assert all(own[each["row"]] == each["at"] for each in found)
    assert found[-1]["at"] == max(own.values())


def test_few_frames_are_all_shown_however_close_together(tmp_path):
    frames = fill(tmp_path, 100, every_s=190.5)
    with caught_up(tmp_path).with_journal() as (database, journal):
        found = trends.unit_series(database, journal, Period())["frames"]
    measured = [f.row for f in frames if not f.challenge and f.outcome != "error"]
    assert sorted(each["row"] for each in found) == sorted(measured)
