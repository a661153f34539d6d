"""Questions to a journal of the present format. Any of them may raise `sqlite3.Error`."""

import heapq
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

from linelens.base.commands import Refused
from linelens.base.errors import LinelensError
from linelens.journal.counters import DROPPED
from linelens.journal.damage import Connection, Damage, check_message, report
from linelens.journal.events import Changed, Cursor, Event, Notice, ResultEvent
from linelens.journal.opening import connect
from linelens.journal.reviews import Case, Review, in_force
from linelens_contracts import Result, Verdict
from linelens_contracts.spelling import canonical

_PAGE = 500
_LAST_ROW = 2**63 - 1
_SHADOW_PAIRS = """
    SELECT s.id, s.result, d.body, s.body FROM verdicts s JOIN verdicts d
        ON d.result = s.result AND d.inspection = s.inspection AND d.role = 'decision'
    WHERE s.role = 'shadow' AND instr(CAST(s.body AS TEXT), ?) AND instr(CAST(d.body AS TEXT), ?)
"""


class ShadowPair(NamedTuple):
    number: int
    """Rises from one to the next."""
    row: int
    given: Verdict
    shadow: Verdict


class Reader:
    """It follows the journal to a new file, and reports the damage that it meets."""

    def __init__(self, database: Connection) -> None:
        self._database = database

    def close(self) -> None:
        self._database.close()

    @property
    def end(self) -> Cursor:
        """Behind the newest event."""
        newest = "(SELECT coalesce(max(id), 0) FROM {})".format
        return Cursor(*self._all(f"SELECT {newest('results')}, {newest('notices')}")[0])

    def events(
        self, after: Cursor, most: int, until: Cursor | None = None
    ) -> list[tuple[Cursor, Event]]:
        """Each with the cursor behind it. If there are none, all up to `until` has been read."""
        until = until or self.end
        results = self.results_after(after.result, most, until.result)
        notices = self._notices_after(after.notice, most, until.notice)
        places: Iterable[tuple[int, int, Event]] = ((row, 0, event) for row, event in results)
        found = []
        for row, notice, event in islice(heapq.merge(places, notices), most):
            after = Cursor(after.result, notice) if notice else Cursor(row, after.notice)
            found.append((after, event))
        return found

    def results_after(
        self, row: int, most: int, until: int = _LAST_ROW
    ) -> list[tuple[int, ResultEvent]]:
        found = self._all(
            "SELECT r.*, v.inspection, v.body"
            " FROM (SELECT * FROM results WHERE id > ? AND id <= ? ORDER BY id LIMIT ?) r"
            " JOIN verdicts v ON v.result = r.id AND v.role = 'decision' ORDER BY r.id, v.id",
            row,
            until,
            most,
        )
        self._check(body for columns in found for body in (columns[5], columns[-1]))
        return [
            (result[0], ResultEvent._make((*result[1:], [each[-2:] for each in verdicts])))
            for result, verdicts in groupby(found, key=lambda columns: columns[:-2])
        ]

    def case(self, row: int) -> Case | None:
        found = self._all(
            "SELECT role, v.body, r.body FROM verdicts v JOIN results r ON r.id = result"
            " WHERE result = ? AND role != 'shadow' ORDER BY v.id",
            row,
        )
        self._check(body for _, *bodies in found for body in bodies)
        verdicts = [Verdict.model_validate_json(it) for role, it, _ in found if role == "decision"]
        reviews = [Review.model_validate_json(it) for role, it, _ in found if role == "operator"]
        return (
            Case(Result.model_validate_json(found[0][2]), verdicts, reviews) if verdicts else None
        )

    def result_of(self, fingerprint: bytes, since: float) -> tuple[bytes, bool] | None:
        """The frame's result as it now stands, and whether it was only observed."""
        found = self._one(
            "SELECT result, body, observed FROM fingerprints JOIN results ON results.id = result"
            " WHERE fingerprint = ? AND fingerprints.decided_at >= ?",
            fingerprint,
            since,
        )
        if found is None:
            return None
        row, body, observed = found
        self._check([body])
        case = self.case(row) if self.is_reviewed(row) else None
        return case.result_now.to_json() if case else body, observed

    def row_of_frame(
        self, station: str, frame: str, serial: str | None = None, n: int | None = None
    ) -> int | None:
        """The newest that fits."""
        found = self._one(
            "SELECT result FROM verdicts INDEXED BY verdicts_by_frame"
            " WHERE frame = ?1 AND station = ?2 AND (?3 IS NULL OR serial = ?3)"
            " AND role = 'decision' AND (?4 IS NULL OR ?4 = ("
            "   SELECT json_extract(CAST(body AS TEXT), '$.n') FROM results WHERE id = result))"
            " ORDER BY id DESC LIMIT 1",
            frame,
            station,
            serial and canonical(serial),
            n,
        )
        return found[0] if found else None

    def bodies(
        self, station: str | None = None, serial: str | None = None
    ) -> Iterator[tuple[int, list[bytes], bool]]:
        """Oldest first: each frame's row, its verdicts as published, and whether it was reviewed.

        By pages, since a reader that lingers would make the engine's log grow.
        """
        wanted = {} if station is None else {"station = ?": [station]}
        if serial is not None:
            of_serial = "(serial = ? OR result IN (SELECT value FROM json_each(?)))"
            wanted[of_serial] = [canonical(serial), json.dumps(self._panels_with(serial))]
        query = (
            "SELECT id, result, body FROM verdicts WHERE id > ? AND id <= ? AND role = 'decision'"
        )
        query += "".join(f" AND {key}" for key in wanted) + f" ORDER BY id LIMIT {_PAGE}"
        ((last,),), reviewed = self._all("SELECT max(id) FROM verdicts"), self.reviewed_rows()

        def rows(after: int = 0) -> Iterator[Any]:
            while page := self._all(query, after, last, *chain(*wanted.values())):
                yield from page
                after = page[-1][0]

        for row, verdicts in groupby(rows(), key=lambda columns: columns[1]):
            yield row, [body for *_, body in verdicts], row in reviewed

    def _panels_with(self, serial: str) -> list[int]:
        """The rows of panels of which one board has this serial."""
        query = "SELECT id, body FROM results WHERE id > ? AND instr(body, ?) ORDER BY id LIMIT ?"
        rows, after, wanted = [], 0, canonical(serial)
        while wanted and (page := self._all(query, after, b'"serials":', _PAGE)):
            for row, body in page:
                if wanted in map(canonical, Result.model_validate_json(body).board_serials):
                    rows.append(row)
            after = page[-1][0]
        return rows

    def reviews_in_force(self, station: str | None = None) -> list[Review]:
        """Oldest frame first, and each as it bears on the whole picture."""
        query = "SELECT body FROM verdicts WHERE role = 'operator' AND (?1 IS NULL OR station = ?1)"
        rows = self._all(f"{query} ORDER BY +result, id", station)
        standing = in_force(Review.model_validate_json(body) for (body,) in rows)
        return [whole for each in standing if (whole := each.of_the_whole)]

    def is_reviewed(self, row: int) -> bool:
        query = "SELECT 1 FROM verdicts INDEXED BY verdicts_by_result WHERE result = ?"
        return self._one(f"{query} AND role = 'operator'", row) is not None

    @property
    def newest_review(self) -> int:
        """A number that rises with every decision."""
        found = self._one(
            "SELECT id FROM verdicts WHERE role = 'operator' ORDER BY id DESC LIMIT 1"
        )
        return found[0] if found else 0

    @property
    def dropped(self) -> int:
        """Results up to this row are gone, but for those that an operator has decided on."""
        found = self._one("SELECT value FROM counters WHERE name = ?", DROPPED)
        return found[0] if found else 0

    @property
    def oldest_notice(self) -> int:
        return int(self._all("SELECT coalesce(min(id), 0) FROM notices")[0][0])

    def notice(self, number: int) -> Notice | None:
        found = (event for *_, event in self._notices_after(number - 1, 1, number))
        return next((event for event in found if isinstance(event, Notice)), None)

    def rows_of_frame(self, frame: str) -> set[int]:
        query = "SELECT result FROM verdicts INDEXED BY verdicts_by_frame WHERE frame = ?"
        return {row for (row,) in self._all(query, frame)}

    def reviewed_rows(self, first: int = 0, last: int = _LAST_ROW) -> set[int]:
        """Quick, and so with those whose review was undone."""
        index = "reviews" if last == _LAST_ROW else "verdicts_by_result"
        query = f"SELECT result FROM verdicts INDEXED BY {index} WHERE role = 'operator'"
        return {row for (row,) in self._all(f"{query} AND result BETWEEN ? AND ?", first, last)}

    def latest_reviews(self, most: int) -> list[Review]:
        """Oldest first."""
        query = "SELECT body FROM verdicts WHERE role = 'operator' ORDER BY id DESC LIMIT ?"
        return [Review.model_validate_json(body) for (body,) in reversed(self._all(query, most))]

    def shadow_pairs(
        self, sha256: str, active: str, after: int = 0, row: int | None = None, waved: bool = False
    ) -> Iterator[ShadowPair]:
        """What a shadow said beside the model `active`: of all frames, one, or those it let by."""
        query = _SHADOW_PAIRS + (f" AND s.result = {row:d}" if row else "")
        query += " AND s.outcome = 'pass' AND d.outcome IN ('fail', 'review')" if waved else ""
        while page := self._all(
            f"{query} AND s.id > ? ORDER BY 1 LIMIT {_PAGE}", sha256, active, after
        ):
            for number, its_row, *bodies in page:
                yield ShadowPair(number, its_row, *map(Verdict.model_validate_json, bodies))
            after = page[-1][0]

    def changes(self, most: int) -> list[Changed]:
        """Newest first. Unlike their events, these are kept for ever."""
        query = "SELECT at, by, command, message FROM changes ORDER BY id DESC LIMIT ?"
        return [
            Changed(at=datetime.fromtimestamp(at, UTC), by=by, command=command, message=message)
            for at, by, command, message in self._all(query, most)
        ]

    def last_seq(self, station: str, sender: str) -> int | None:
        query = "SELECT seq FROM sequences WHERE station = ? AND sender = ?"
        return found[0] if (found := self._one(query, station, sender)) else None

    def left_open(self) -> list[tuple[int, bytes]]:
        found = self._all("SELECT * FROM accepted ORDER BY id")
        self._check(body for _, body in found)
        return found

    def is_marked(self, mark: bytes) -> bool:
        return self._one("SELECT 1 FROM marks WHERE mark = ?", mark) is not None

    def command(self, name: str, since: float) -> tuple[bytes, bytes | None] | None:
        """The command with this id, and its reply."""
        return self._one("SELECT body, reply FROM commands WHERE id = ? AND at >= ?", name, since)

    def open_boards(self) -> list[tuple[str, str, float]]:
        return self._all("SELECT route, serial, due_at FROM boards WHERE due_at IS NOT NULL")

    def board(self, route: str, serial: str) -> tuple[int, list[str]]:
        """Its revision, and its sites."""
        where = "WHERE route = ? AND serial = ?"
        if (found := self._one(f"SELECT revision FROM boards {where}", route, serial)) is None:
            return 0, []
        sites = [body for (body,) in self._all(f"SELECT body FROM sites {where}", route, serial)]
        self._check(sites)
        return found[0], sites

    def _notices_after(self, row: int, most: int, until: int) -> list[tuple[int, int, Event]]:
        if row >= until:
            return []
        query = "SELECT after, id, kind, station, result, observed, body FROM notices"
        found = self._all(f"{query} WHERE id > ? AND id <= ? ORDER BY id LIMIT ?", row, until, most)
        self._check(body for *_, body in found)
        return [(after, number, Notice(*rest)) for after, number, *rest in found]

    def _all(self, query: str, *values: object) -> list[Any]:
        self._check_usable()
        try:
            return self._database.execute(query, values).fetchall()
        except sqlite3.Error as error:
            self._on_error(error)
            raise

    def _check(self, bodies: Iterable[bytes | str]) -> None:
        try:
            for body in bodies:
                check_message(body)
        except Damage as error:
            self._on_error(error)
            raise

    def _check_usable(self) -> None:
        if (old := self._database).replaced or old.lost_its_log:
            old.close()  # First, or SQLite would give the new connection the old one's log index.
            self._database = Connection(old.path, create=False)
            self._database.note_log()

    def _on_error(self, error: sqlite3.Error) -> None:
        if not self._database.lost_its_log:  # Seen through a removed log, a sound file seems torn.
            report(self._database, error)

    def _one(self, query: str, *values: object) -> tuple[Any, ...] | None:
        return next(iter(self._all(query, *values)), None)


class NoJournal(LinelensError):
    """No engine has run on this home."""


def open_reader(home: Path) -> Reader:
    if (database := connect(home, writing=False)) is None:
        raise NoJournal(f"{home} has no journal yet: `linelens run` on it first")
    return Reader(database)


@contextmanager
def reading(home: Path) -> Iterator[Reader]:
    """A look at the journal, beside a running engine too. Any fault is a `LinelensError`."""
    try:
        with closing(open_reader(home)) as journal:
            yield journal
    except sqlite3.Error as error:
        problem = f"cannot read the journal in {home}: {error}"
        raise Refused("journal-unavailable", problem) from None


def read_case(home: Path, row: int) -> Case | None:
    with reading(home) as journal:
        return journal.case(row)


def reviewed_rows(home: Path) -> set[int]:
    with reading(home) as journal:
        return journal.reviewed_rows()


def reviews_in_force(home: Path, station: str | None = None) -> list[Review]:
    with suppress(NoJournal), reading(home) as journal:
        return journal.reviews_in_force(station)
    return []
