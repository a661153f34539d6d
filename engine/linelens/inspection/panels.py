"""Checks what a frame's reports say of its boards, and gives the frame and its boards serials."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from linelens.imaging.codes.code import Code
from linelens.inspection.barcodes import Barcode, CodeError
from linelens.inspection.boards import LISTED, at_least, board_of, changed, panel_of, severity
from linelens.inspection.jobs import Answer, Claims
from linelens.inspection.steps import Step
from linelens.plugin.inspector import Report, Sample, error_report
from linelens_contracts import BoardResult, Outcome
from linelens_contracts.spelling import canonical

BOARD_COUNT = "board-count"
_NAMED_BOARDS = 4


def checked_boards(report: Report, sample: Sample[Any]) -> Report:
    """No board is better than its findings, and the report no better than its boards."""
    boards = list(report.boards)
    if [each.board for each in boards] != list(range(1, len(boards) + 1)):
        raise ValueError("its boards are not numbered 1, 2, 3 and so on")
    for index, board in enumerate(boards):
        if board.skipped and not (sample.skip_marked or board.board in sample.skip):
            raise ValueError(f"it skipped board {board.board}, which nothing allows")
        if board.outcome is Outcome.PASS and board.board in sample.skip:
            boards[index] = changed(board, "skipped", LISTED)
    for finding in report.findings:
        if (outcome := finding.outcome) not in (None, Outcome.PASS):
            number = board_of(finding)
            for index in [number - 1] if 0 < number <= len(boards) else range(len(boards)):
                boards[index] = at_least(boards[index], outcome, outcome.value)
    worst = max(boards, key=severity)
    if isinstance(worst.outcome, Outcome) and severity(worst) > report.outcome.severity:
        report = report.model_copy(update={"outcome": worst.outcome, "reason": worst.reason})
    elif severity(worst) < report.outcome.severity:
        boards = [at_least(board, report.outcome, report.reason) for board in boards]
    return report.model_copy(update={"boards": boards})


def settle(
    steps: Sequence[Step],
    answers: Sequence[Answer],
    claims: Claims,
    codes: Mapping[str, Sequence[Code]] | None,
) -> list[Answer]:
    """`codes` are by view. A lone board with no serial of its own is not listed."""
    reports = [each.report for each in answers]
    if refusal := _refusal(reports, claims):
        reports = [_refused(each, refusal) for each in reports]
    serials, serial = list(claims.serials), None
    faults: dict[int, CodeError] = {}
    if (barcode := steps[0].barcode) and codes is not None:
        boards = panel_of(reports, claims.serials, claims.skip)
        try:
            serial, on_boards = _shared_out(barcode, codes, steps, reports, claims)
            serials, faults = _board_serials(barcode, boards, on_boards, serials)
        except CodeError as error:
            reports = [_refused(each, error.report) for each in reports]
    faults = _duplicates(serials) | faults
    if faults and not any(each.boards for each in reports):
        reports = [_refused(each, next(iter(faults.values())).report) for each in reports]
    lone = not serials and all(len(each.boards) <= 1 for each in reports)
    reports = [_with_serials(each, serials, faults, lone) for each in reports]
    pairs = zip(answers, reports, strict=True)
    return [answer._replace(report=report, serial=serial) for answer, report in pairs]


def _refusal(reports: Sequence[Report], claims: Claims) -> Report | None:
    counts = sorted({len(each.boards) for each in reports} - {0})
    if len(counts) > 1:
        return error_report(BOARD_COUNT, f"one inspection sees {counts[0]} boards, one {counts[1]}")
    count = counts[0] if counts else len(claims.serials)
    if (named := len(claims.serials)) not in (0, count):
        return error_report(BOARD_COUNT, f"the header has {named} serials for {count} boards")
    if count and (last := max(claims.skip, default=0)) > count:
        return error_report(BOARD_COUNT, f"the header skips board {last} of {count}")
    if count and all(each.skipped for each in panel_of(reports, claims.serials, claims.skip)):
        return error_report("all-skipped", "every board in view is skipped")
    return None


def _refused(report: Report, refusal: Report) -> Report:
    """An error of the inspection's own may be the cause, and stays. So do skipped boards."""
    if report.outcome is Outcome.ERROR and not report.boards:
        return report
    if refusal.reason == BOARD_COUNT or len(report.boards) < 2:
        return refusal
    boards = [
        each if each.skipped else changed(each, Outcome.ERROR, refusal.reason)
        for each in report.boards
    ]
    return refusal.model_copy(update={"boards": boards})


def _shared_out(
    barcode: Barcode,
    codes: Mapping[str, Sequence[Code]],
    steps: Sequence[Step],
    reports: Sequence[Report],
    claims: Claims,
) -> tuple[str | None, dict[int, list[Code]] | None]:
    """The frame's serial, and each board's codes if the boards have serials of their own."""
    every = [code for some in codes.values() for code in some]
    places = {
        step.views[0]: report.boards
        for step, report in zip(steps, reports, strict=True)
        if len(report.boards) > 1
    }
    if not places or barcode.on == "panel":
        own = claims.serials[0] if len(claims.serials) == 1 else None
        return barcode.serial(every, claims.serial or own), None
    by_board: dict[int, list[Code]] = defaultdict(list)
    for view, some in codes.items():
        for code in some:
            is_panels = claims.serial and barcode.on != "boards"
            is_panels = is_panels and canonical(barcode.serial_in(code)) == canonical(claims.serial)
            by_board[0 if is_panels else _board_under(code, places.get(view, ()))].append(code)
    beside = by_board.pop(0, [])
    on_boards = any(barcode.serial_in(code) for some in by_board.values() for code in some)
    if barcode.on is None and not on_boards:
        return barcode.serial(every, claims.serial), None
    on_panel = barcode.on == "both" or (barcode.on is None and any(map(barcode.serial_in, beside)))
    return barcode.serial(beside, claims.serial) if on_panel else None, by_board


def _board_under(code: Code, boards: Sequence[BoardResult]) -> int:
    """The boxes of turned boards overlap, so the nearest counts. 0 if it lies on none."""
    x, y = code.centre
    nearest = math.inf, 0
    for board in boards:
        left, top, width, height = board.box or (0, 0, 0, 0)
        if left < x < left + width and top < y < top + height:
            away = math.hypot((x - left) / width - 0.5, (y - top) / height - 0.5)
            nearest = min(nearest, (away, board.board))
    return nearest[1]


def _board_serials(
    barcode: Barcode,
    boards: Sequence[BoardResult],
    codes: Mapping[int, Sequence[Code]] | None,
    said: list[str],
) -> tuple[list[str], dict[int, CodeError]]:
    if codes is None:
        return said, {}
    serials, faults = said or [""] * len(boards), {}
    for index, board in enumerate(boards):
        try:
            read = barcode.serial(codes.get(board.board, ()), serials[index])
            serials[index] = serials[index] or read
        except CodeError as error:
            if not board.skipped:
                faults[board.board] = error
    return serials, faults


def _duplicates(serials: Sequence[str]) -> dict[int, CodeError]:
    counts = Counter(filter(None, map(canonical, serials)))
    return {
        number: CodeError("duplicate-serial", f"another board is {serial!r} too")
        for number, serial in enumerate(serials, 1)
        if counts[canonical(serial)] > 1
    }


def _with_serials(
    report: Report, serials: Sequence[str], faults: Mapping[int, CodeError], lone: bool
) -> Report:
    if not report.boards:
        return report
    boards = [
        each.model_copy(update={"serial": serials[index] if serials else ""})
        for index, each in enumerate(report.boards)
    ]
    if not (faults := {n: it for n, it in faults.items() if not boards[n - 1].skipped}):
        return report.model_copy(update={"boards": [] if lone else boards})
    for number, fault in faults.items():
        boards[number - 1] = changed(boards[number - 1], Outcome.ERROR, fault.reason)
    told = [f"board {number}: {faults[number]}" for number in sorted(faults)[:_NAMED_BOARDS]]
    if report.outcome is not Outcome.PASS:
        told.insert(0 if report.outcome is Outcome.FAIL else len(told), report.summary)
    update = {"boards": boards, "summary": "; ".join(filter(None, told))}
    if report.outcome is not Outcome.FAIL:
        update |= {"outcome": Outcome.ERROR, "reason": faults[min(faults)].reason}
    return report.model_copy(update=update)
