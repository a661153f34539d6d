"""The record of a board, and that of a lot, as reports that print."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

from fastapi import FastAPI, Query, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from linelens.base.roles import Role
from linelens.console.access.routes import needs
from linelens.console.api.history import Zoned, summaries_of
from linelens.console.history import tables
from linelens.console.history.clock import WallClock
from linelens.console.history.quality import quality
from linelens.console.history.search import NEWEST, Filter, Period, find
from linelens.console.link import Denied
from linelens.console.site import Site
from linelens.journal.reads import Reader
from linelens.journal.reviews import Case
from linelens_contracts import Outcome
from linelens_contracts.spelling import canonical

_FRAMES_OF_A_BOARD, _PICTURES = 2000, 40
_FRAMES_OF_A_LOT, _PAGE = 50_000, 200


class OfABoard(Zoned):
    serial: str = Field(pattern=r"\S")


class OfALot(Period, Zoned):
    lot: str = Field(min_length=1, description="As in the frame's `meta.lot`.")


class _Found(NamedTuple):
    row: int
    case: Case
    boards: list[tables.Row]
    """The visits that are counted at this frame."""


def printable(page: str) -> Response:
    from linelens.reports.printing import POLICY

    return HTMLResponse(page, headers={"content-security-policy": POLICY})


def add(app: FastAPI, site: Site) -> None:
    def frames(wanted: Filter, clock: WallClock, most: int) -> Iterator[_Found]:
        """Newest first. A report is whole or refused, since a part would pass for the whole."""
        places, count = [NEWEST], 0
        while places:
            with site.index.with_journal(fresh=not count) as (database, journal):
                if site.index.behind:
                    raise Denied("not-ready", "the newest frames are still being indexed")
                places = find(database, journal, wanted, places[-1], _PAGE)
                page = [_found(database, journal, wanted, clock, row) for _, row in places]
            if (count := count + len(places)) > most:
                raise Denied("too-large", f"it has over {most:,} frames; narrow it, or export it")
            yield from filter(None, page)
        if not count:
            raise Denied("not-found", "this engine has no frame of it")

    def pictures(found: _Found) -> list[str]:
        from linelens.reports.printing import inline_pictures

        kept = site.records.pictures(found.row)
        return inline_pictures(kept.views, kept.scales, found.case.verdicts) if kept else []

    @app.get("/api/reports/board", summary="A board's record, to print", response_class=Response)
    @needs(Role.VIEWER)
    def board(wanted: Annotated[OfABoard, Query()]) -> Response:
        from linelens.reports.printing import render

        clock = wanted.clock(site)
        found = [*frames(Filter(serial=wanted.serial), clock, _FRAMES_OF_A_BOARD)][::-1]
        faults_first = sorted(found, key=lambda it: it.case.result.outcome is Outcome.PASS)
        values: dict[str, Any] = {
            "serial": wanted.serial,
            "is_own": lambda serial: canonical(serial) == canonical(wanted.serial),
            "summaries": summaries_of(site, wanted.serial),
            "visits": [visit for it in found for visit in it.boards],
            "frames": found,
            "pictures": {it.row: pictures(it) for it in faults_first[:_PICTURES]},
        }
        return printable(render("board", clock.zone, **values))

    @app.get("/api/reports/lot", summary="A lot's record, to print", response_class=Response)
    @needs(Role.VIEWER)
    def lot(wanted: Annotated[OfALot, Query()]) -> Response:
        from linelens.reports.printing import render
        from linelens.reports.study import Tried

        clock, period = wanted.clock(site), wanted.model_dump(include={*Period.model_fields})
        boards, tried, reviewers = list[tables.Row](), dict[str, Any](), Counter[str]()
        times, stopped, known_bad, observed = [], list[Case](), 0, 0
        for _, case, own in frames(Filter(**period), clock, _FRAMES_OF_A_LOT):
            first = case.verdicts[0]
            boards += (it | {"frame": first.frame} for it in own)
            times.append(first.decided_at)
            if not (own or first.challenge or case.standing[0] is Outcome.PASS):
                stopped.append(case)
            known_bad, observed = known_bad + first.challenge, observed + first.observed
            reviewers.update(review.by for review in case.reviews)
            for it in map(Tried.of, case.verdicts):
                tried.setdefault(f"{first.station} {it.model_dump_json()}", (first, it))
        listed = {(it["station"], canonical(str(it["serial"] or ""))) for it in boards}
        with site.index.reading() as database:
            ways = {it: quality(database, wanted, it, clock) for it in ("station", "kind", "part")}
        values: dict[str, Any] = {
            "wanted": wanted,
            "span": (min(times), max(times)),
            "boards": boards[::-1],
            # A board is counted at its first frame, which may have named no lot, or another.
            "others": [
                it
                for it in stopped[::-1]
                if (it.verdicts[0].station, canonical(it.result.serial)) not in listed
            ],
            "tried": [*tried.values()][::-1],
            "reviewers": reviewers.most_common(),
            "known_bad": known_bad,
            "observed": observed,
            "ways": ways,
        }
        return printable(render("lot", clock.zone, **values))


def _found(
    database: sqlite3.Connection, journal: Reader, wanted: Filter, clock: WallClock, row: int
) -> _Found | None:
    if (case := journal.case(row)) is None:
        return None
    return _Found(row, case, [*tables.rows_of(database, "boards", wanted, clock, row, case)])
