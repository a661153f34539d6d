"""The journal's events, as an adapter gets them."""

import math
import time
from collections.abc import Collection, Iterator, Mapping
from hashlib import sha256

from linelens.inspection.boards import board_of
from linelens.journal import events as log
from linelens.journal.reads import Reader
from linelens.plugin.adapter import Event, Kind
from linelens_contracts import BoardResult, BoardSummary, Disposition, Outcome, Result, Verdict
from linelens_contracts.spelling import canonical

_KINDS: dict[str, Kind] = {
    "disposition": "decision",
    "summary": "board",
    "alarm": "alarm",
    "change": "change",
}


def public_event(
    journal: Reader,
    cursor: log.Cursor,
    entry: log.Event,
    wanted: Collection[str],
    routed_after: Mapping[str, int],
) -> Event | None:
    kind = "result" if isinstance(entry, log.ResultEvent) else _KINDS.get(entry.kind)
    if entry.observed or kind is None or kind not in wanted:
        return None

    def is_routed(row: int, result: Result) -> bool:
        serials = [result.serial] if canonical(result.serial) else result.board_serials
        followed = bool(serials) and all(map(canonical, serials))
        return row > routed_after.get(entry.station, math.inf) and followed

    if isinstance(entry, log.ResultEvent):
        result, verdicts = entry.result, entry.verdicts
        routed = is_routed(cursor.result, result)
        head = verdicts[0].id, kind, entry.station, verdicts[0].decided_at
        return Event(*head, result, verdicts, result, _is_late(entry), routed)
    message = entry.message
    if isinstance(message, Disposition):
        if (case := journal.case(row := entry.row or 0)) is None:
            return None
        case, routed = case.up_to(message.revision), is_routed(row, message)
        name, at = f"{case.verdicts[0].id}-{message.revision}", case.reviews[-1].at
        frame = case.verdicts_now, case.result
        return Event(name, kind, entry.station, at, message, *frame, routed=routed)
    name = sha256(b"%d/%b" % (cursor.notice, entry.body)).hexdigest()[:32]
    verdicts = list(_verdicts_of(message, journal)) if isinstance(message, BoardSummary) else []
    return Event(name, kind, entry.station, message.at, message, verdicts)


def _is_late(entry: log.ResultEvent) -> bool:
    """It may be from before a restart, or the date may have been set, so both clocks must agree."""
    ages = time.monotonic() - entry.decided_tick, time.time() - entry.decided_at
    return not all(0 <= age <= entry.deadline_s for age in ages)


def _verdicts_of(board: BoardSummary, journal: Reader) -> Iterator[Verdict]:
    """A sender may use a frame's id again, so each is checked against the summary."""
    for site in board.sites:
        row = journal.row_of_frame(site.station, site.frame, site.panel or board.serial)
        row = row or journal.row_of_frame(site.station, site.frame)
        if case := journal.case(row) if row else None:
            verdicts = case.verdicts_now
            if 0 < site.board <= len(panel := case.result.panel):
                verdicts = [_of_board(each, panel[site.board - 1]) for each in verdicts]
            first = verdicts[0]
            found = canonical(first.serial), canonical(first.site), first.attempt or 0
            if found == (canonical(board.serial), canonical(site.site), site.attempt):
                yield from verdicts


def _of_board(verdict: Verdict, board: BoardResult) -> Verdict:
    """With nothing of the board's neighbours in its outcome or its findings."""
    own: dict[str, object] = {"serial": board.serial}
    if verdict.boards:
        judged = verdict.boards[board.board - 1]
        outcome = judged.outcome if isinstance(judged.outcome, Outcome) else Outcome.ERROR
        findings = [each for each in verdict.findings if board_of(each) in (0, board.board)]
        own |= {"outcome": outcome, "reason": judged.reason, "summary": ""}
        own |= {"findings": findings, "boards": [judged]}
    return verdict.model_copy(update=own)
