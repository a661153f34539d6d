"""Inspection with a program: every board in the frame, and one report of them all."""

import re
from collections.abc import Iterator

import numpy as np

from linelens.sdk import (
    BadExpectation,
    Bundle,
    Finding,
    GoodPlace,
    Outcome,
    Picture,
    Place,
    Report,
    Sample,
    spread,
)
from linelens_plugins.assembly_detect.boxes import Floats, as_finding_box
from linelens_plugins.assembly_detect.program.calls import FAILS_FROM, Call
from linelens_plugins.assembly_detect.program.judging import (
    BoardJudge,
    Judgement,
    Networks,
)
from linelens_plugins.assembly_detect.program.locating import Board, BoardLocator
from linelens_plugins.assembly_detect.program.model import Part, Program
from linelens_plugins.assembly_detect.program.panels import BoardReport, sum_up_panel, unusable
from linelens_plugins.assembly_detect.program.strangers import LEAST_AREA, largest_stranger
from linelens_plugins.assembly_detect.reports import NOT_FOUND, sum_up
from linelens_plugins.assembly_detect.settings import AssemblySettings, ExpectedBoard

_MOST_PLACES = 50
_CHIP_SIZE = re.compile(r"(?<!\d)(?:01005|0201|0402|0603|0805|1206|1210|2010|2512)(?!\d)")


class ProgramBoards:
    def __init__(self, bundle: Bundle, settings: AssemblySettings) -> None:
        program = Program.load(bundle)
        self._plan, self._reference = program.plan, program.looks[0]
        self._locator = BoardLocator(program, settings.bad_mark)
        self._judge = BoardJudge(program, Networks(program), settings)
        self.boards = len(program.plan.layout) or 1
        self._list_all = settings.findings == "all"
        self._beside = program.plan.beside if settings.other_boards == "review" else None
        self.enough_pixels: int | None = bundle.manifest.preprocessing["program"]["enough_pixels"]

    def check_expect(self, expect: ExpectedBoard) -> None:
        if expect.placements is not None or expect.counts:
            raise BadExpectation(
                "this model was taught from good boards, and already knows what to expect. "
                "To check a design, teach it with `--set design=FILE`"
            )
        if self._plan.views and (expect.boards or 1) > 1:
            raise BadExpectation("a model of several views knows what they show as one board")

    def report(self, sample: Sample[ExpectedBoard]) -> Report:
        if self._plan.views:
            board = self._locator.joined(sample.views)
            return self._judged(sample, board, 1, False) if board else sum_up([], NOT_FOUND, "")
        expected = sample.expect.boards or self.boards
        if not (places := self._locator.places(sample.image, expected)):
            return sum_up([], NOT_FOUND, "")
        many = len(places) > 1 or expected > 1

        def judge(numbered: tuple[int, Place]) -> BoardReport:
            number, place = numbered
            size = place.sighting.size
            corners = place.sighting.to_frame(np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * size)
            box = _within(corners, sample.image)
            # With a wrong count, a number may mean another board than the sender thinks.
            if number in sample.skip and len(places) == expected:
                return BoardReport(box, "listed")
            if sample.skip_marked and place.mark:
                return BoardReport(box, place.mark)
            report = None
            if place.found:
                board = self._locator.board(sample.image, place.sighting, many)
                report = self._judged(sample, board, number, many)
            if report and (report.outcome is Outcome.PASS or not many or not place.mark):
                return BoardReport(box, report)
            return BoardReport(box, unusable(number, box, place.mark))

        stranger = None
        if self._beside is not None and len(places) == expected:
            known = [each.sighting for each in places]
            stranger = largest_stranger(sample.image, known, self._beside + LEAST_AREA)
        boards = spread(judge, enumerate(places, 1))
        return sum_up_panel(boards, expected, stranger.box if stranger else None)

    def _judged(
        self, sample: Sample[ExpectedBoard], board: Board, number: int, many: bool
    ) -> Report:
        judgement = self._judge.judge(board.picture, unseen=board.unseen)
        findings = [*self._findings(sample, board, judgement, number, many)]
        findings.sort(key=lambda each: -(each.measurements.get("score") or 0))
        parts = len(self._plan.parts)
        called = sum(bool(each.ref) and each.outcome is not Outcome.PASS for each in findings)
        return sum_up(
            findings,
            board.doubt,
            f"all {parts} parts are as taught" if parts else "the board is like the good ones",
            score=round(judgement.score, 3),
            likeness=round(board.sighting.likeness, 3),
            boards=1,
            parts=parts,
            parts_passed=parts - called,
        )

    def good_place(self, finding: Finding) -> GoodPlace | None:
        keys = ("good_x", "good_y", "good_width", "good_height", "board_deg")
        if any(finding.measurements.get(key) is None for key in keys):
            return None
        x, y, width, height, degrees = (round(finding.measurements[key] or 0) for key in keys)
        return GoodPlace(self._reference, (x, y, width, height), degrees)

    def _findings(
        self,
        sample: Sample[ExpectedBoard],
        board: Board,
        judgement: Judgement,
        number: int,
        one_of_many: bool,
    ) -> Iterator[Finding]:
        for call in [*judgement.parts, *judgement.places[:_MOST_PLACES]]:
            part = None if call.part is None else self._plan.parts[call.part]
            label, outcome, text = self._worded(call, part)
            if call.part in board.unseen_parts:
                label, outcome, text = "unchecked", Outcome.REVIEW, "unchecked (it is out of view)"
            if outcome not in (Outcome.FAIL, Outcome.REVIEW) and not self._list_all:
                continue
            corners = call.box.corners()
            view, there = board.in_view(corners)
            box = _within(there, sample.views[view] if view else sample.image)
            if part is None:
                x, y, width, height = sample.in_frame(box)
                text += f" at {x + width // 2}, {y + height // 2}" + f" in {view}" * bool(view)
            keys = ("good_x", "good_y", "good_width", "good_height")
            on_good = dict(zip(keys, as_finding_box(_around(corners).clip(0)), strict=True))
            yield Finding(
                label=label,
                outcome=outcome,
                ref=part.ref if part else None,
                text=text + f" on board {number}" * one_of_many,
                box=box,
                view=view or None,
                measurements={"score": round(call.score, 2), **call.measurements, "board": number}
                | {**on_good, "board_deg": round(board.sighting.turn_deg)},
            )

    def _worded(self, call: Call, part: Part | None) -> tuple[str, Outcome | None, str]:
        rule = None if call.part is None else self._judge.rules[call.part]
        if call.score > 1:
            outcome = Outcome.FAIL if call.score >= FAILS_FROM else Outcome.REVIEW
            details = {
                "shifted": f"{call.measurements.get('shift_mm', '')} mm"
                if self._plan.designed
                else "",
                "rotated": f"{abs(call.measurements.get('turn_deg', 0)):.0f} degrees",
            }
            named = _named(part) if part and call.label in ("missing", "wrong-part") else ""
            detail = call.detail or details.get(call.label) or named
            return call.label, outcome, f"{call.label} ({detail})" if detail else call.label
        if part and rule and (part.unchecked or rule.masked):
            outcome_of_it = None if rule.waived or rule.masked else Outcome.REVIEW
            return "unchecked", outcome_of_it, f"unchecked ({part.unchecked or 'masked'})"
        return "ok", Outcome.PASS, _named(part) if part else ""


def _named(part: Part) -> str:
    size = _CHIP_SIZE.search(part.footprint)
    return " ".join(filter(None, (part.value, size and size[0])))


def _around(points: Floats) -> Floats:
    return np.asarray(np.concatenate([points.min(0), points.max(0)]) + 0.5)


def _within(corners: Floats, picture: Picture) -> tuple[int, int, int, int]:
    return as_finding_box(_around(corners).clip(0, np.tile(picture.shape[1::-1], 2)))
