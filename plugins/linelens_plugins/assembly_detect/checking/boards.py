"""Inspection with a detector: look, then count or check against the design."""

import numpy as np

from linelens.sdk import Bundle, Picture, Quality, Report, validate
from linelens_plugins.assembly_detect.boxes import Floats, areas, as_boxes, sides
from linelens_plugins.assembly_detect.checking.counts import check_counts
from linelens_plugins.assembly_detect.checking.design import DesignCheck
from linelens_plugins.assembly_detect.checking.naming import Naming
from linelens_plugins.assembly_detect.detection.detector import Detection, Detector, open_networks
from linelens_plugins.assembly_detect.detection.spec import Limits, Spec
from linelens_plugins.assembly_detect.reports import (
    CUT_OFF,
    NO_BOARD,
    POSSIBLE,
    SURE,
    Doubt,
    list_parts,
    sum_up,
)
from linelens_plugins.assembly_detect.settings import AssemblySettings, ExpectedBoard

_PARTS_FOR_SCALE, _SCALE_LEARNT = 5, 0.14
_AT_THE_EDGE, _NEAR_THE_EDGE = 0.02, 0.055
"""As shares of the board's length."""
_WHOLE_BOARD = 0.65
"""The least area of its box, as a share of the square on its usual length."""
_TOO_SMALL = Doubt("unknown-board", "the board is partly hidden, or smaller than those learnt")


class DetectedBoards:
    def __init__(self, bundle: Bundle, settings: AssemblySettings) -> None:
        spec = validate(Spec, bundle.manifest.preprocessing["detector"], "preprocessing")
        limits = validate(Limits, bundle.manifest.thresholds, "thresholds")
        self._detector = Detector(open_networks(bundle), spec, limits)
        self._settings, self._quality = settings, limits.quality
        self._framing = limits.framing
        self._naming = Naming(spec.classes, settings)
        self._knows_boards = any(kind.role == "board" for kind in spec.classes)
        self._size = spec.size
        self.labels = bundle.manifest.labels
        self.enough_pixels = round(spec.enough_pixels * settings.zoom)

    def find(self, picture: Picture) -> list[Detection]:
        """If the parts prove larger or smaller than those that were learnt, it looks again."""
        zoom = self._settings.zoom
        found = self._detector.find(picture, zoom)
        scale = self._size * zoom / max(picture.shape)
        ratios = [
            scale * sides(each.box).max() / each.kind.side
            for each in found
            if each.kind.side and each.confidence >= SURE
        ]
        if len(ratios) < _PARTS_FOR_SCALE or abs(np.log(np.median(ratios))) < _SCALE_LEARNT:
            return found
        return self._detector.find(picture, zoom / float(np.median(ratios).clip(0.5, 2)))

    def check_expect(self, expect: ExpectedBoard) -> None:
        self._counts(expect)

    def report(self, picture: Picture, expect: ExpectedBoard) -> Report:
        found = [each for each in self.find(picture) if each.confidence >= POSSIBLE]
        frame, counts = np.array(picture.shape[1::-1], np.float64), self._counts(expect)
        doubt = (
            self._board_doubt(found, frame)
            if self._knows_boards
            else self._framing_doubt(found, picture)
        )
        if expect.placements is not None:
            check = DesignCheck(found, frame, self._naming, self._settings)
            findings, mismatch = check.run(expect.facing())
            # A design that matches proves that the board is there, even in a close-up.
            doubt = (doubt or mismatch) if mismatch else (doubt if doubt is CUT_OFF else None)
            findings += [each for each in check_counts(found, counts) if each.text]
            passed = "every placement is as designed"
        elif counts:
            findings, passed = check_counts(found, counts), "every count is as expected"
        else:
            findings, passed = list_parts(found), f"found {len(found)} things"
        if fault := self._quality.fault(Quality.of(picture)):
            doubt = Doubt("bad-picture", f"the picture is {fault}")
        return sum_up(findings, doubt, passed)

    def _counts(self, expect: ExpectedBoard) -> dict[str, int]:
        return {
            self._naming.named(name, f"expect.{name}").name: count
            for name, count in expect.counts.items()
        }

    def _framing_doubt(self, found: list[Detection], picture: Picture) -> Doubt | None:
        """A model with no class for the board goes by what lies round its parts."""
        if not (sure := [each for each in found if each.confidence >= SURE]):
            return NO_BOARD
        if not (boxes := [each.box for each in sure if each.kind.role != "loose"]):
            return None if self._framing.palette is None else NO_BOARD
        runs_out, too_small = self._framing.cuts(picture, as_boxes(boxes), self._settings.zoom)
        return CUT_OFF if runs_out else _TOO_SMALL if too_small else None

    def _board_doubt(self, found: list[Detection], frame: Floats) -> Doubt | None:
        sure = [each for each in found if each.confidence >= SURE]
        if not (board := next((each for each in sure if each.kind.role == "board"), None)):
            return NO_BOARD
        length = sides(board.box).max()
        if _room(board, frame) >= _AT_THE_EDGE * length:
            return None
        # A board's box is loose, so one that reaches the edge is not proof enough.
        usual = board.kind.side * frame.max() / (self._size * self._settings.zoom)
        parts = [each for each in found if each.kind.role in ("fitted", "empty")]
        crowded = any(_room(each, frame) < _NEAR_THE_EDGE * length for each in parts)
        whole = usual and parts and areas(board.box) > _WHOLE_BOARD * usual**2
        return None if whole and not crowded else CUT_OFF


def _room(seen: Detection, frame: Floats) -> float:
    return float(min(*seen.box[:2], *(frame - seen.box[2:])))
