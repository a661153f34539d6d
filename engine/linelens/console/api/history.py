"""Searches, charts, one board's record, and exports."""

import io
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from fastapi import FastAPI, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from linelens.console.history import trends
from linelens.console.history.search import NEWEST, Filter, Period, Place, find, similar_serials
from linelens.console.site import Site
from linelens.journal.export import exported, write_csv
from linelens.journal.reads import reading
from linelens.journal.reviews import Case, in_force
from linelens_contracts import BoardSummary, Outcome, Result
from linelens_contracts.verdict import Timestamp

_EXPORT_PAGE = 200
_REVISIONS_SHOWN = 50


class Search(Filter):
    before: str | None = Field(
        None, pattern=r"^\d{1,12}(\.\d{1,20})?:\d{1,18}$", description="The last page's `next`."
    )
    limit: int = Field(50, ge=1, le=500)


class Chart(Period):
    utc_offset_min: int = Field(0, ge=-1440, le=1440, description="Where hours and days start.")


class Export(Filter):
    format: Literal["csv", "jsonl"] = "csv"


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


def add(app: FastAPI, site: Site) -> None:
    @app.get("/api/history", summary="Search frames, newest first")
    def history(wanted: Annotated[Search, Query()]) -> Page:
        at, _, row = (wanted.before or "").partition(":")
        with reading(site.home) as journal, site.index.reading() as database:
            places = find(database, wanted, (float(at), int(row)) if row else NEWEST, wanted.limit)
            cases = [(row, journal.case(row)) for _, row in places]
            lost = wanted.serial if not (places or wanted.before) else None
            return Page(
                frames=[_found(row, case) for row, case in cases if case],
                next="{}:{}".format(*places[-1]) if len(places) == wanted.limit else None,
                similar=similar_serials(database, lost) if lost else [],
                behind=site.index.behind,
            )

    @app.get("/api/statistics", summary="Outcomes over time, and the reasons by their count")
    def statistics(period: Annotated[Chart, Query()]) -> dict[str, Any]:
        with site.index.reading() as database:
            return trends.statistics(database, period, period.utc_offset_min * 60)

    @app.get("/api/units", summary="Each unit's measurements over time")
    def units(period: Annotated[Period, Query()]) -> dict[str, Any]:
        with site.index.reading() as database:
            return trends.unit_series(database, period)

    @app.get("/api/summaries", summary="A board's summaries as published, newest first")
    def summaries(serial: str) -> list[BoardSummary]:
        query = (
            "SELECT body FROM summaries JOIN notices ON id = notice WHERE serial = ?"
            f" ORDER BY notice DESC LIMIT {_REVISIONS_SHOWN}"
        )
        with site.index.reading() as database:
            rows = database.execute(query, (serial,))
            return [BoardSummary.model_validate_json(body) for (body,) in rows]

    @app.get("/api/export", summary="The verdicts of a search", response_class=StreamingResponse)
    def export(wanted: Annotated[Export, Query()]) -> StreamingResponse:
        """Newest first. Each has `review`: what an operator decided, if that is in force.

        Where operators have had a say, `outcome` and `reason` are as they now stand, and `reviews`,
        `frame_outcome`, `frame_reason`, `engine_outcome` and `engine_reason` tell the rest.
        """
        as_csv = wanted.format == "csv"
        return StreamingResponse(
            (_as_csv if as_csv else _as_lines)(_pages(site, wanted)),
            media_type="text/csv" if as_csv else "application/x-ndjson",
            headers={"content-disposition": f'attachment; filename="verdicts.{wanted.format}"'},
        )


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


def _pages(site: Site, wanted: Filter) -> Iterator[list[bytes]]:
    """A connection for each, since a reader that lingers would make the journal's log grow."""
    places: list[Place] = [NEWEST]
    while places:
        with (
            reading(site.home) as journal,
            site.index.reading(fresh=places[-1] == NEWEST) as database,
        ):
            places = find(database, wanted, places[-1], _EXPORT_PAGE)
            cases = [journal.case(row) for _, row in places]
        yield [body for case in cases if case for body in _with_reviews(case)]


def _with_reviews(case: Case) -> Iterator[bytes]:
    for body in exported(case):
        yield body if case.reviews else b'%b,"review":null}' % body[:-1]


def _as_lines(pages: Iterator[list[bytes]]) -> Iterator[bytes]:
    return (b"".join(body + b"\n" for body in page) for page in pages)


def _as_csv(pages: Iterator[list[bytes]]) -> Iterator[str]:
    """With a byte order mark, by which a spreadsheet knows UTF-8."""
    for number, page in enumerate(pages):
        write_csv(page, text := io.StringIO())
        yield text.getvalue().partition("\n")[2] if number else f"\ufeff{text.getvalue()}"
