"""A board as a whole, for systems that take the last word on a serial number as its outcome.

On a route, that is its summary: one good site after a bad one must not read as a pass.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from linelens.sdk import BoardResult, Event, Outcome, Result, Verdict
from linelens_contracts import BoardSummary, Disposition, SiteSummary

KINDS = ("result", "decision", "board")


class Site(NamedTuple):
    station: str
    site: str
    frame: str
    outcome: Outcome
    reason: str
    by: str
    verdicts: Sequence[Verdict]
    """None are known of a frame that another engine decided."""
    boards: Sequence[BoardResult] = ()
    """Of a panel. Of a board that was in a panel, only that one."""


class Board(NamedTuple):
    id: str
    """Of this revision."""
    lineage: str
    """The same for all of its revisions."""
    at: datetime
    serial: str
    route: str
    revision: int
    outcome: Outcome
    reason: str
    missing: Sequence[str]
    sites: Sequence[Site]


def board_of(event: Event) -> Board | None:
    """None for a frame whose board's summary says it all."""
    if isinstance(told := event.message, BoardSummary):
        sites = [
            Site(
                it.station,
                it.site,
                it.frame,
                it.outcome,
                it.reason,
                it.by,
                verdicts,
                _boards(told, it),
            )
            for it in told.sites
            for verdicts in [[v for v in event.verdicts if _shows(v, it.station, it.frame)]]
        ]
        lineage = f"{told.engine}/{told.route}/{told.serial}"
        names = event.id, lineage, event.at, told.serial, told.route, told.revision
        return Board(*names, told.outcome, told.reason, told.missing, sites)
    if event.routed or not isinstance(told, Result):
        return None
    revision, by = (told.revision, told.by) if isinstance(told, Disposition) else (0, "")
    first, word = event.verdicts[0], (told.outcome, told.reason)
    site = Site(event.station, first.site or "", told.frame, *word, by, event.verdicts, told.panel)
    return Board(event.id, first.id, event.at, told.serial, "", revision, *word, (), [site])


def _boards(summary: BoardSummary, site: SiteSummary) -> list[BoardResult]:
    if not site.board:
        return site.boards
    outcome: Outcome | Literal["skipped"] = "skipped" if site.reason == "skipped" else site.outcome
    return [
        BoardResult(board=site.board, outcome=outcome, reason=site.reason, serial=summary.serial)
    ]


def _shows(verdict: Verdict, station: str, frame: str) -> bool:
    return (verdict.station, verdict.frame) == (station, frame)
