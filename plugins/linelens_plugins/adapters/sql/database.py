"""Writes each event in one transaction, and only if it is not there yet."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from sqlalchemy import URL, Connection, Table, create_engine, inspect, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError

from linelens.sdk import BoardResult, Event, LinelensError, Result
from linelens_contracts import BoardSummary, Disposition
from linelens_contracts.spelling import canonical
from linelens_plugins.adapters.sql.tables import Tables

# Without these, a pulled cable is noticed only after a quarter of an hour.
_POSTGRESQL = {"connect_timeout": "5", "tcp_user_timeout": "10000", "client_encoding": "utf8"}
_OF_A_FINDING = {"label", "ref", "outcome", "text", "confidence", "measurements"}
_LARGEST = 2**63 - 1
Row = dict[str, Any]


def parse_url(text: str) -> URL:
    wanted = "give `url` as postgresql://USER@HOST/DATABASE, or sqlite:///FILE"
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise LinelensError(wanted) from None
    if "@" in (url.host or ""):  # The rest of a password, which an error would then quote.
        raise LinelensError("give a password with an @ in it as `password`, and not in `url`")
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        return url.set(drivername="postgresql+psycopg", query=_POSTGRESQL | dict(url.query))
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise LinelensError(wanted)
    return url


class Database:
    def __init__(self, url: str, password: str | None, prefix: str) -> None:
        self._tables = Tables(prefix)
        self._engine = create_engine(parse_url(url).set(password=password), hide_parameters=True)

    def prepare(self) -> None:
        """A table of the same name may be someone else's."""
        with self._transaction() as database:
            known = inspect(database)
            for table in self._tables.metadata.sorted_tables:
                if known.has_table(table.name):
                    present = {column["name"] for column in known.get_columns(table.name)}
                    if absent := [each for each in table.c.keys() if each not in present]:  # noqa: SIM118
                        problem = f"the table {table.name} is there, with no column {absent[0]}"
                        raise LinelensError(f"{problem}; set a `prefix` for tables of our own")
            self._tables.metadata.create_all(database)

    def check(self) -> None:
        with self._transaction() as database:
            database.execute(select(self._tables.results.c.id).limit(1))

    def write(self, event: Event) -> None:
        with self._transaction() as database:
            if isinstance(told := event.message, BoardSummary):
                self._write_summary(database, event.id, told)
            elif event.first:
                self._write_result(database, event, event.first)
                if isinstance(told, Disposition):
                    self._write_decision(database, event, told)

    def close(self) -> None:
        self._engine.dispose()

    def _write_result(self, database: Connection, event: Event, result: Result) -> None:
        """Also for a decision, whose frame may be from before this adapter was configured."""
        first = event.verdicts[0]
        row = {key: getattr(first, key) for key in ("id", "engine", "station", "recipe", "site")}
        row |= {key: getattr(first, key) for key in ("attempt", "challenge", "simulated")}
        row |= result.model_dump(mode="json", include={"frame", "serial", "n", "outcome", "reason"})
        row |= {"engine_outcome": row["outcome"], "engine_reason": row["reason"], "revision": 0}
        verdicts = [each.model_dump(mode="json", exclude={"findings"}) for each in event.verdicts]
        row |= {"at": first.decided_at, "verdicts": verdicts}
        if not _add(database, self._tables.results, row):
            return
        if findings := list(_findings(event)):
            database.execute(self._tables.findings.insert(), findings)
        if boards := [_board(first.id, each) for each in result.panel]:
            database.execute(self._tables.panel_boards.insert(), boards)

    def _write_decision(self, database: Connection, event: Event, told: Disposition) -> None:
        results, name = self._tables.results, event.verdicts[0].id
        now = told.model_dump(mode="json", include={"outcome", "reason", "revision"})
        row = {"result_id": name, "station": event.station, "operator": told.by, "at": event.at}
        row |= {"frame": told.frame, "serial": told.serial}
        if _add(database, self._tables.decisions, row | now):
            verdicts = [it.model_dump(mode="json", exclude={"findings"}) for it in event.verdicts]
            change = results.update().where(results.c.id == name)
            database.execute(change.values(now | {"verdicts": verdicts}))
            boards = self._tables.panel_boards
            for each in told.panel:
                change = boards.update().where(*_key(boards, _board(name, each)))
                database.execute(change.values(outcome=str(each.outcome), reason=each.reason))

    def _write_summary(self, database: Connection, name: str, told: BoardSummary) -> None:
        row = told.model_dump(mode="json", exclude={"schema_version", "code"}) | {"at": told.at}
        boards = self._tables.boards
        row = {key: value for key, value in row.items() if key in boards.c}
        if _add(database, self._tables.summaries, row | {"id": name}):
            row["serial"] = canonical(told.serial)  # Or each spelling would keep its last outcome.
            if not _add(database, boards, row):
                database.execute(boards.update().where(*_key(boards, row)).values(row))

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        try:
            with self._engine.begin() as database:
                yield database
        except DBAPIError as error:
            cause = str(error.orig).strip().partition("\n")[0]
            raise LinelensError(f"the database fails: {cause}") from None


def _add(database: Connection, table: Table, row: Row) -> bool:
    """Whether it was new."""
    if database.execute(select(*table.primary_key).where(*_key(table, row))).first():
        return False
    database.execute(table.insert(), row)
    return True


def _key(table: Table, row: Mapping[str, Any]) -> list[Any]:
    return [column == row[column.name] for column in table.primary_key]


def _board(result: str, board: BoardResult) -> Row:
    row = {"outcome": str(board.outcome), "reason": board.reason}
    row |= {f"engine_{key}": value for key, value in row.items()}
    return {"result_id": result, "board": board.board, "serial": board.serial, **row}


def _findings(event: Event) -> Iterator[Row]:
    found = ((verdict, finding) for verdict in event.verdicts for finding in verdict.findings)
    for number, (verdict, finding) in enumerate(found, 1):
        row = finding.model_dump(mode="json", include=_OF_A_FINDING)
        row |= {"result_id": event.verdicts[0].id, "number": number}
        numbers = finding.measurements.get("board"), *(finding.box or [None] * 4)
        row.update(zip(("board", "x", "y", "width", "height"), map(_whole, numbers), strict=True))
        yield row | {"inspection": verdict.inspection}


def _whole(number: float | None) -> int | None:
    """One that no column can hold would stop every row behind it."""
    return int(number) if number is not None and abs(number) < _LARGEST else None
