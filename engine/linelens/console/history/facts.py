"""A table of things that happened, which can be listed and counted over any time at little cost.

Facts that are alike in all but their time form a group. Each group is counted in stretches of
time of several lengths, so that a count over a month adds up a few hundred numbers.
"""

import heapq
import json
import math
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

SPANS_S = (86400, 14400, 3600, 900, 60, 5)
"""Each is a multiple of the next."""
Place = tuple[float, int]
"""A frame's time, and its row in the journal."""
Where = Mapping[str, object]
"""The value that each of some columns must have."""


class Fact(NamedTuple):
    row: int
    at: float
    group: tuple[Any, ...]
    """A value for each column."""
    weight: int = 1


class Facts:
    def __init__(self, name: str, columns: Sequence[str]) -> None:
        self._name, self._columns = name, columns

    @property
    def tables(self) -> str:
        name, columns = self._name, ", ".join(self._columns)
        return f"""
        CREATE TABLE {name}_groups (id INTEGER PRIMARY KEY, newest, {columns}, UNIQUE ({columns}));
        -- With no type, `grp` could not be looked up by a group's id, only scanned.
        CREATE TABLE {name} (row INTEGER, grp INTEGER, at REAL, weight, PRIMARY KEY (row, grp))
            WITHOUT ROWID;
        CREATE INDEX {name}_by_time ON {name} (grp, at);
        CREATE TABLE {name}_counts (
            span INTEGER, start INTEGER, grp INTEGER, n, PRIMARY KEY (span, start, grp)
        ) WITHOUT ROWID;
        """

    def add(self, database: sqlite3.Connection, facts: Sequence[Fact]) -> None:
        """A frame may have one fact in each group."""
        newest = {fact.group: fact.at for fact in sorted(facts, key=lambda fact: fact.at)}
        ids = {group: self._group(database, group, at) for group, at in newest.items()}
        rows = [(fact.row, ids[fact.group], fact.at, fact.weight) for fact in facts]
        database.executemany(f"INSERT INTO {self._name} VALUES (?, ?, ?, ?)", rows)
        self._count(database, rows, 1)

    def remove(self, database: sqlite3.Connection, first: int, last: int) -> list[Fact]:
        """Takes out the facts of these rows, and returns them."""
        name, facts = self._name, self.of(database, first, last)
        among = f"FROM {name} WHERE row BETWEEN ? AND ?"
        rows = database.execute(f"SELECT * {among}", (first, last)).fetchall()
        database.execute(f"DELETE {among}", (first, last))
        emptied = f"DELETE FROM {name}_counts WHERE (span, start, grp, n) = (?, ?, ?, 0)"
        database.executemany(emptied, self._count(database, rows, -1))
        database.executemany(
            f"DELETE FROM {name}_groups WHERE id = ?1"
            f" AND NOT EXISTS (SELECT 1 FROM {name} WHERE grp = ?1)",
            {(group,) for _, group, *_ in rows},
        )
        return facts

    def of(
        self, database: sqlite3.Connection, first: int, last: int, where: Where | None = None
    ) -> list[Fact]:
        where = where or {}
        found = database.execute(
            f"SELECT row, at, weight, {', '.join(self._columns)} FROM {self._name}"
            f" CROSS JOIN {self._name}_groups ON id = grp WHERE row BETWEEN :first AND :last"
            f" AND {_matching(where)}",
            {**where, "first": first, "last": last},
        )
        return [Fact(row, at, tuple(group), weight) for row, at, weight, *group in found]

    def values(self, database: sqlite3.Connection, column: str) -> set[Any]:
        query = f"SELECT DISTINCT {column} FROM {self._name}_groups"
        return {value for (value,) in database.execute(query)}

    def newest(
        self, database: sqlite3.Connection, where: Where, since: float, before: Place, most: int
    ) -> list[Place]:
        """Of the frames that have such a fact, newest first."""
        groups = database.execute(
            f"SELECT id, newest FROM {self._name}_groups WHERE newest >= :since"
            f" AND {_matching(where)} ORDER BY newest DESC",
            {**where, "since": since},
        )
        query = (
            f"SELECT at, row FROM {self._name} WHERE grp = ? AND (at, row) < (?, ?) AND at >= ?"
            " ORDER BY at DESC, row DESC LIMIT ?"
        )
        found: list[Place] = []
        for group, newest in groups:
            if len(found) == most and newest < (since := found[-1][0]):
                break
            if more := database.execute(query, (group, *before, since, most)).fetchall():
                found = heapq.nlargest(most, {*found, *more})
        return found

    def last(
        self, database: sqlite3.Connection, where: Where, since: float, until: float
    ) -> list[Place]:
        """The newest of a short time, if any. It goes by time, where `newest` goes by group."""
        name, span_s = self._name, SPANS_S[-1]
        return database.execute(
            f"SELECT at, row FROM {name}_counts c CROSS JOIN {name}_groups ON id = c.grp"
            f" CROSS JOIN {name} f WHERE span = {span_s} AND start > :since - {span_s}"
            f" AND start <= :until AND {_matching(where)} AND f.grp = id"
            f" AND at >= max(start, :since) AND at <= min(start + {span_s}, :until)"
            " ORDER BY start DESC, at DESC, row DESC LIMIT 1",
            {**where, "since": since, "until": until},
        ).fetchall()

    def extent(
        self, database: sqlite3.Connection, where: Where, since: float, until: float
    ) -> tuple[float, float] | None:
        """When the first and the last such fact of this time happened."""
        among = f"FROM {self._name} WHERE grp = id AND at >= :since AND at < :until"
        first, last = database.execute(
            f"SELECT min((SELECT min(at) {among})), max((SELECT max(at) {among}))"
            f" FROM {self._name}_groups WHERE newest >= :since AND {_matching(where)}",
            {**where, "since": since, "until": until},
        ).fetchone()
        return None if first is None else (first, last)

    def count(
        self,
        database: sqlite3.Connection,
        where: Where,
        periods: Sequence[tuple[float, float]],
        by: Sequence[str],
    ) -> list[tuple[Any, ...]]:
        """Rows of a period's index, the values of `by`, and how many such facts it had."""
        name, columns = self._name, "".join(f"{column}, " for column in by)
        pieces = [(n, *it) for n, period in enumerate(periods) for it in _pieces(*period)]
        fields = ", ".join(f"json_extract(value, '$[{n}]')" for n in range(4))
        return database.execute(
            f"""
            WITH pieces (period, length, low, high) AS (SELECT {fields} FROM json_each(:pieces)),
            found AS (
                SELECT period, grp, n FROM pieces CROSS JOIN {name}_counts
                WHERE span = length AND start >= low AND start < high
                UNION ALL
                SELECT period, c.grp, weight FROM pieces CROSS JOIN {name}_counts c
                CROSS JOIN {name} f WHERE length = 0 AND span = {SPANS_S[-1]}
                    AND start > low - {SPANS_S[-1]} AND start < high AND f.grp = c.grp
                    AND at >= max(low, start) AND at < min(high, start + {SPANS_S[-1]})
            ),
            sums AS (SELECT period, grp, sum(n) AS n FROM found GROUP BY 1, 2)
            SELECT period, {columns} sum(n) FROM sums CROSS JOIN {name}_groups ON id = grp
            WHERE {_matching(where)} GROUP BY {columns} period
            """,
            {**where, "pieces": json.dumps(pieces)},
        ).fetchall()

    def _group(self, database: sqlite3.Connection, group: tuple[Any, ...], at: float) -> int:
        name, columns, places = self._name, ", ".join(self._columns), ", ".join("?" * len(group))
        database.execute(
            f"INSERT INTO {name}_groups VALUES (NULL, ?, {places}) ON CONFLICT ({columns})"
            " DO UPDATE SET newest = max(newest, excluded.newest)",
            (at, *group),
        )
        query = f"SELECT id FROM {name}_groups WHERE ({columns}) = ({places})"
        return int(database.execute(query, group).fetchone()[0])

    def _count(
        self, database: sqlite3.Connection, rows: Iterable[tuple[int, int, float, int]], sign: int
    ) -> list[tuple[int, int, int]]:
        """Returns the keys of the counts that changed."""
        finer = [(at, group, sign * weight) for _, group, at, weight in rows]
        changes = []
        for span in reversed(SPANS_S):
            sums: Counter[tuple[int, int]] = Counter()
            for at, group, count in finer:
                sums[int(at // span) * span, group] += count
            finer = [(*key, count) for key, count in sums.items()]
            changes += [(span, *key, count) for key, count in sums.items()]
        database.executemany(
            f"INSERT INTO {self._name}_counts VALUES (?, ?, ?, ?)"
            " ON CONFLICT (span, start, grp) DO UPDATE SET n = n + excluded.n",
            changes,
        )
        return [change[:3] for change in changes]


def _matching(where: Where) -> str:
    return " AND ".join(f"{column} = :{column}" for column in where) or "1"


def _pieces(begin: float, end: float) -> Iterator[tuple[int, float, float]]:
    """The longest spans that fit, and then shorter ones at each end. Span 0 is not counted yet."""
    if begin >= end:
        return
    for span in SPANS_S:
        low, high = math.ceil(begin / span) * span, math.floor(end / span) * span
        if low < high:
            yield from (*_pieces(begin, low), (span, low, high), *_pieces(high, end))
            return
    yield 0, begin, end
