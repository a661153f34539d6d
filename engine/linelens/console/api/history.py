"""Searches, charts, figures of quality, one board's record, and exports."""

import io
from collections.abc import Iterator
from datetime import timedelta, timezone
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from fastapi import FastAPI, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field, field_validator
from pydantic_core import to_json

from linelens.base.roles import Role
from linelens.console.access.routes import needs
from linelens.console.history import tables, trends
from linelens.console.history.clock import WallClock
from linelens.console.history.facts import Place
from linelens.console.history.quality import Quality, Way, quality
from linelens.console.history.search import NEWEST, Filter, Period, Selection, find, similar_serials
from linelens.console.records import Frame
from linelens.console.site import Site
from linelens.journal.export import exported, write_csv
from linelens.journal.reviews import Case, in_force
from linelens_contracts import BoardSummary, Outcome, Result
from linelens_contracts.spelling import canonical
from linelens_contracts.verdict import Timestamp

_EXPORT_PAGE = 200
_REVISIONS_SHOWN = 50
_FRAMES_IN_A_RECORD = 500


class Zoned(BaseModel):
    zone: str | None = Field(
        None, description="Such as Europe/Prague: where days and shifts start. Else the engine's."
    )

    @field_validator("zone")
    @classmethod
    def _exists(cls, zone: str | None) -> str | None:
        try:
            return zone and ZoneInfo(zone).key
        except (LookupError, ValueError, OSError):
            raise ValueError("no time zone has this name; one is Europe/Prague") from None

    def clock(self, site: Site) -> WallClock:
        return WallClock(ZoneInfo(self.zone) if self.zone else None, site.start.shifts)


class Search(Filter):
    before: str | None = Field(
        None, pattern=r"^\d{1,12}(\.\d{1,20})?:\d{1,18}$", description="The last page's `next`."
    )
    limit: int = Field(50, ge=1, le=500)


class Chart(Selection, Zoned):
    utc_offset_min: int = Field(0, ge=-1440, le=1440, description="It stands in for `zone`.")


class Breakdown(Period, Zoned):
    by: Way = "shift"


class Export(Filter, Zoned):
    format: Literal["csv", "jsonl"] = "csv"
    table: Literal["verdicts"] | tables.Table = Field("verdicts", description="What a row is.")


class Found(BaseModel):
    row: int
    at: Timestamp
    station: str
    site: str | None
    attempt: int | None
    result: Result
    summary: str
    challenge: bool
    observed: bool
    outcome: Outcome = Field(description="With what operators decided.")
    by: list[str] = Field(description="Those operators.")


class Page(BaseModel):
    frames: list[Found]
    next: str | None
    similar: list[str] = Field(description="Serials that start so, if none is just that.")
    behind: bool = Field(description="The newest frames are not indexed yet.")


class Record(BaseModel):
    frames: list[Frame] = Field(description="Newest first.")
    more: bool = Field(description=f"It has over {_FRAMES_IN_A_RECORD}.")


def add(app: FastAPI, site: Site) -> None:
    @app.get("/api/history", summary="Search frames, newest first")
    @needs(Role.VIEWER)
    def history(wanted: Annotated[Search, Query()]) -> Page:
        at, _, row = (wanted.before or "").partition(":")
        before = (float(at), int(row)) if row else NEWEST
        with site.index.with_journal() as (database, journal):
            places = find(database, journal, wanted, before, wanted.limit)
            cases = [(row, journal.case(row)) for _, row in places]
            lost = wanted.serial if not (places or wanted.before) else None
            return Page(
                frames=[_found(row, case) for row, case in cases if case],
                next="{}:{}".format(*places[-1]) if len(places) == wanted.limit else None,
                similar=similar_serials(database, lost) if lost else [],
                behind=site.index.behind,
            )

    @app.get("/api/statistics", summary="Outcomes over time; reasons, kinds and parts by count")
    @needs(Role.VIEWER)
    def statistics(wanted: Annotated[Chart, Query()]) -> dict[str, Any]:
        fixed = WallClock(timezone(timedelta(minutes=wanted.utc_offset_min % 1440)))
        with site.index.reading() as database:
            return trends.statistics(database, wanted, wanted.clock(site) if wanted.zone else fixed)

    @app.get("/api/quality", summary="First-pass and final yield, false calls and defects")
    @needs(Role.VIEWER)
    def breakdown(wanted: Annotated[Breakdown, Query()]) -> Quality:
        with site.index.reading() as database:
            found = quality(database, wanted, wanted.by, wanted.clock(site))
        return found.model_copy(update={"behind": site.index.behind})

    @app.get("/api/units", summary="Each unit's measurements over time")
    @needs(Role.VIEWER)
    def units(period: Annotated[Period, Query()]) -> dict[str, Any]:
        with site.index.with_journal() as (database, journal):
            return trends.unit_series(database, journal, period)

    @app.get("/api/record", summary="A board's frames, with their verdicts and decisions")
    @needs(Role.VIEWER)
    def record(serial: Annotated[str, Query(min_length=1)]) -> Record:
        with site.index.with_journal() as (database, journal):
            places = find(database, journal, Filter(serial=serial), NEWEST, _FRAMES_IN_A_RECORD + 1)
            frames = (site.records.frame(journal, row) for _, row in places[:_FRAMES_IN_A_RECORD])
            return Record(frames=list(filter(None, frames)), more=len(places) > _FRAMES_IN_A_RECORD)

    @app.get("/api/summaries", summary="A board's summaries as published, newest first")
    @needs(Role.VIEWER)
    def summaries(serial: str) -> list[BoardSummary]:
        return summaries_of(site, serial)

    @app.get("/api/export", summary="What a search finds", response_class=StreamingResponse)
    @needs(Role.VIEWER)
    def export(wanted: Annotated[Export, Query()]) -> StreamingResponse:
        """Newest first. Each verdict has `review`: what an operator decided, if that is in force.

        Where operators have had a say, `outcome` and `reason` are as they now stand, and `reviews`,
        `frame_outcome`, `frame_reason`, `engine_outcome` and `engine_reason` tell the rest.
        """
        as_csv, name = wanted.format == "csv", f"{wanted.table}.{wanted.format}"
        pages = _pages(site, wanted, wanted.clock(site))
        return StreamingResponse(
            _as_csv(pages, wanted.table) if as_csv else _as_lines(pages),
            media_type="text/csv" if as_csv else "application/x-ndjson",
            headers={"content-disposition": f'attachment; filename="{name}"'},
        )


def summaries_of(site: Site, serial: str) -> list[BoardSummary]:
    query = "SELECT notice FROM summaries WHERE serial = ? ORDER BY notice DESC LIMIT ?"
    with site.index.with_journal() as (database, journal):
        rows = database.execute(query, (canonical(serial), _REVISIONS_SHOWN))
        notices = filter(None, (journal.notice(row) for (row,) in rows))
        return [BoardSummary.model_validate_json(each.body) for each in notices]


def _found(row: int, case: Case) -> Found:
    deciding = max(case.verdicts, key=lambda verdict: verdict.outcome.severity)
    return Found(
        **deciding.model_dump(include={*Found.model_fields} - {"outcome", "result"}),
        row=row,
        at=deciding.decided_at,
        result=case.result,
        outcome=case.standing[0],
        by=sorted({review.by for review in in_force(case.reviews)}),
    )


def _pages(site: Site, wanted: Export, clock: WallClock) -> Iterator[list[bytes]]:
    """Of JSON objects. Each has connections of its own: a reader that lingers makes a log grow."""
    places: list[Place] = [NEWEST]
    while places:
        page: list[bytes] = []
        with site.index.with_journal(fresh=places[-1] == NEWEST) as (database, journal):
            places = find(database, journal, wanted, places[-1], _EXPORT_PAGE)
            for _, row in places:
                if (case := journal.case(row)) is None:
                    continue
                if wanted.table == "verdicts":
                    page += _with_reviews(case)
                else:
                    page += map(
                        to_json, tables.rows_of(database, wanted.table, wanted, clock, row, case)
                    )
        yield page


def _with_reviews(case: Case) -> Iterator[bytes]:
    for body in exported(case):
        yield body if case.reviews else b'%b,"review":null}' % body[:-1]


def _as_lines(pages: Iterator[list[bytes]]) -> Iterator[bytes]:
    return (b"".join(body + b"\n" for body in page) for page in pages)


def _as_csv(
    pages: Iterator[list[bytes]], table: Literal["verdicts"] | tables.Table
) -> Iterator[str]:
    """With a byte order mark, by which a spreadsheet knows UTF-8."""
    for number, page in enumerate(pages):
        text = io.StringIO()
        if table == "verdicts":
            write_csv(page, text)
        else:
            tables.write_csv(table, page, text)
        yield text.getvalue().partition("\n")[2] if number else f"\ufeff{text.getvalue()}"
