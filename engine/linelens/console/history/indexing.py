"""The tables of the console's index, and how they follow the journal's event log."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel

from linelens.console.history import visits
from linelens.console.history.calls import calls_of
from linelens.console.history.facts import Fact, Facts
from linelens.journal.events import Cursor, ResultEvent
from linelens.journal.reads import Reader
from linelens.journal.reviews import Case, in_force
from linelens_contracts import Outcome, Result
from linelens_contracts.spelling import canonical

_FORMAT = 4
_BATCH = 2000
_LONGEST_LOT = 64


class FrameGroup(NamedTuple):
    station: str
    product: str
    lot: str
    outcome: str
    reason: str
    counted: bool
    """False for a known-bad board, and for a reviewed frame that has outlived those around it."""
    board_first: str = ""
    board_final: str = ""
    """Both are empty, unless this is the frame at which its board is counted, and no panel."""


class CallGroup(NamedTuple):
    station: str
    product: str
    lot: str
    outcome: str
    reason: str
    counted: bool
    kind: str
    part: str
    decision: str


FRAMES, CALLS = Facts("frames", FrameGroup._fields), Facts("calls", CallGroup._fields)
PANELS = Facts("panels", FrameGroup._fields)
"""Of a panel's frame, how many of its boards have each first and final outcome."""
TABLES = f"""
PRAGMA journal_mode = WAL;
BEGIN;
{FRAMES.tables} {CALLS.tables} {PANELS.tables} {visits.TABLES}
-- The boards that are counted at a panel's frame.
CREATE TABLE panel_boards (row INTEGER, board INTEGER, first, final, PRIMARY KEY (row, board))
    WITHOUT ROWID;
-- The review queue, and the fails that nobody has looked at.
CREATE TABLE waiting (row INTEGER PRIMARY KEY, station, failed);
CREATE INDEX waiting_by_station ON waiting (failed, station);
CREATE TABLE summaries (notice INTEGER PRIMARY KEY, serial);
CREATE INDEX summaries_by_serial ON summaries (serial);
-- The cursor. `at` tells whether it is still the same journal. The last row that was forgotten.
CREATE TABLE progress (result, notice, at, dropped);
INSERT INTO progress VALUES (0, 0, 0, 0);
PRAGMA user_version = {_FORMAT};
COMMIT;
"""


class _Header(BaseModel):
    """What is needed of a verdict that passed. Reading no more makes indexing much quicker."""

    recipe: str
    serial: str | None
    meta: dict[str, Any]
    site: str | None = None
    attempt: int | None = None
    challenge: bool = False


class _Summary(BaseModel):
    serial: str


def fits(database: sqlite3.Connection, journal: Reader) -> bool:
    """Whether it is of this format, and of this journal."""
    if database.execute("PRAGMA user_version").fetchone() != (_FORMAT,):
        return False
    row, notice, at = database.execute("SELECT result, notice, at FROM progress").fetchone()
    found = [event.decided_at for _, event in journal.results_after(row - 1, 1, row)]
    return found == [at] and notice <= journal.end.notice


def take_news(database: sqlite3.Connection, journal: Reader) -> bool:
    """Returns whether there is more."""
    *place, at, forgotten = database.execute("SELECT * FROM progress").fetchone()
    cursor, dropped = Cursor(*place), journal.dropped
    events = journal.events(cursor, _BATCH)
    results, decided = {}, set()
    for cursor, event in events:
        if isinstance(event, ResultEvent):
            results[cursor.result], at = event, event.decided_at
        elif event.kind == "summary":
            serial = canonical(_Summary.model_validate_json(event.body).serial)
            database.execute("INSERT INTO summaries VALUES (?, ?)", (cursor.notice, serial))
        elif event.row:
            decided.add(event.row)
    if results:
        _add_frames(database, journal, results, dropped)
        decided |= journal.reviewed_rows(min(results), max(results))  # Notices are dropped sooner.
    for row in decided:
        if case := journal.case(row):
            _revise(database, row, case)
    if dropped > forgotten:
        _forget(database, journal, forgotten + 1, dropped)
    if events or dropped > forgotten:
        database.execute(
            "UPDATE progress SET (result, notice, at, dropped) = (?, ?, ?, ?)",
            (*cursor, at, dropped),
        )
    return len(events) == _BATCH


def _add_frames(
    database: sqlite3.Connection, journal: Reader, results: Mapping[int, ResultEvent], dropped: int
) -> None:
    frames: dict[int, Fact] = {}
    calls: list[Fact] = []
    opened: dict[visits.Opener, visits.Outcomes] = {}
    seen: dict[bool, list[visits.Seen]] = {True: [], False: []}
    for row, event in results.items():
        result = Result.model_validate_json(event.body)
        header = _Header.model_validate_json(event.verdict_bodies[0][1])
        outcome, counted = result.outcome, not header.challenge and row > dropped
        where = event.station, header.recipe
        group = FrameGroup(*where, _lot(header.meta), outcome, result.reason, counted)
        if result.boards or header.serial:
            site = canonical(header.site), header.attempt or 0
            for board, serial, place, its in _boards_in(result):
                if serial:
                    kept = its or outcome
                    visit = visits.Seen(row, board, serial, *where, place, *site, kept, kept)
                    seen[counted and its is not None].append(visit)
                elif counted and its:
                    opened[row, board] = its, its
        elif counted:
            group = group._replace(board_first=outcome, board_final=outcome)
        frames[row] = fact = Fact(row, event.decided_at, group)
        if outcome is not Outcome.PASS:
            case = Case(result, event.verdicts, [])
            frames[row] = fact._replace(weight=_frames_in(case))
            calls += _calls(fact, case)
            _queue(database, row, case)
    visits.add_uncounted(database, seen[False])
    earlier = {}
    for (row, board), outcomes in (opened | visits.add(database, seen[True])).items():
        if row in frames and not board:
            frames[row] = _opening(frames[row], outcomes)
        else:
            earlier[row, board] = outcomes
    FRAMES.add(database, list(frames.values()))
    CALLS.add(database, calls)
    _revise_boards(database, earlier)


def _boards_in(result: Result) -> Iterator[tuple[int, str, int, Outcome | None]]:
    """Each one's number, serial, place and outcome. With no outcome, it is not counted."""
    serial = canonical(result.serial)
    yield 0, serial, 0, None if result.boards else result.outcome
    for each in result.panel:
        own, outcome = canonical(each.serial), each.outcome
        place = 0 if own else each.board
        yield each.board, own or serial, place, outcome if isinstance(outcome, Outcome) else None


def _revise(database: sqlite3.Connection, row: int, case: Case) -> None:
    """After an operator's decision."""
    finals = {board: its for board, *_, its in _boards_in(case.result_now) if its}
    for fact in FRAMES.of(database, row, row):
        CALLS.remove(database, row, row)
        CALLS.add(database, list(_calls(fact, case)))
        database.execute("DELETE FROM waiting WHERE row = ?", (row,))
        _queue(database, row, case)
        boards = visits.revise(database, row, finals)
        for board, serial, _, first in _boards_in(case.result):
            if first and not serial and board in finals:
                boards[row, board] = visits.of_one_frame(first, finals[board])
        _revise_boards(database, boards)


def _revise_boards(
    database: sqlite3.Connection, boards: Mapping[visits.Opener, visits.Outcomes]
) -> None:
    in_panels = [(*opener, *outcomes) for opener, outcomes in boards.items() if opener[1]]
    database.executemany("REPLACE INTO panel_boards VALUES (?, ?, ?, ?)", in_panels)
    query = "SELECT first, final, count(*) FROM panel_boards WHERE row = ? GROUP BY 1, 2"
    for row in {row for row, _ in boards}:
        for fact in FRAMES.of(database, row, row):
            if not FrameGroup(*fact.group).counted:
                continue
            if (row, 0) not in boards:
                counts = database.execute(query, (row,)).fetchall()
                PANELS.remove(database, row, row)
                PANELS.add(
                    database, [_opening(fact, it[:2])._replace(weight=it[2]) for it in counts]
                )
            elif (now := _opening(fact, boards[row, 0])) != fact:
                FRAMES.remove(database, row, row)
                FRAMES.add(database, [now])


def _opening(fact: Fact, outcomes: visits.Outcomes) -> Fact:
    return fact._replace(group=(*fact.group[:-2], *outcomes))


def _calls(frame: Fact, case: Case) -> Iterator[Fact]:
    for call, count in Counter(calls_of(case)).items():
        yield Fact(frame.row, frame.at, (*frame.group[:-2], *call), count)


def _queue(database: sqlite3.Connection, row: int, case: Case) -> None:
    """A class that the model lacks is an error. It waits too, so that it can be taught."""
    decided = {review.inspection: review for review in in_force(case.reviews)}
    undecided = [verdict for verdict in case.verdicts if verdict.inspection not in decided]
    untaught = any(each.reason == "bad-expect" and each.expect.get("label") for each in undecided)
    rejected = any(review.action == "reject" for review in decided.values())
    outcome = case.standing[0]
    if panel := case.result_now.panel:  # One board's fail settles nothing for its neighbours.
        waits = {each.outcome for each in panel if each.reason != "rejected"}
        outcome = Outcome.REVIEW if Outcome.REVIEW in waits else outcome
        rejected = Outcome.FAIL not in waits
    failed = outcome is Outcome.FAIL and not untaught
    if (outcome is Outcome.REVIEW or untaught or (failed and not rejected)) and not case.verdicts[
        0
    ].challenge:
        values = row, case.verdicts[0].station, failed
        database.execute("INSERT INTO waiting VALUES (?, ?, ?)", values)


def _frames_in(case: Case) -> int:
    """One result stands for a whole gap in a sender's numbers."""
    count = case.verdicts[0].measurements.get("count") if case.result.reason == "missed" else 1
    return min(int(count or 1), 2**31)


def _lot(meta: Mapping[str, Any]) -> str:
    for key, value in meta.items():
        if key.lower() == "lot" and value is not None:
            return str(value).strip()[:_LONGEST_LOT]
    return ""


def _forget(database: sqlite3.Connection, journal: Reader, first: int, last: int) -> None:
    """The journal spares frames that an operator decided on. Alone, they would skew the yield."""
    spared = journal.reviewed_rows(first, last)
    frames = [it for it in FRAMES.remove(database, first, last) if it.row in spared]
    calls = [it for it in CALLS.remove(database, first, last) if it.row in spared]
    FRAMES.add(
        database,
        [it._replace(group=FrameGroup._make((*it.group[:5], False, "", ""))) for it in frames],
    )
    CALLS.add(
        database, [it._replace(group=CallGroup(*it.group)._replace(counted=False)) for it in calls]
    )
    PANELS.remove(database, first, last)
    database.execute("DELETE FROM panel_boards WHERE row BETWEEN ? AND ?", (first, last))
    for table in ("visits", "waiting"):
        query = f"SELECT row FROM {table} WHERE row BETWEEN ? AND ?"
        gone = [it for it in database.execute(query, (first, last)) if it[0] not in spared]
        database.executemany(f"DELETE FROM {table} WHERE row = ?", gone)
    database.execute("DELETE FROM summaries WHERE notice < ?", (journal.oldest_notice,))
