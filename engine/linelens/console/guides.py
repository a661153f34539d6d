"""For review by part: where each call lies on a good board."""

import math
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from urllib.parse import urlencode

import numpy as np
from pydantic import BaseModel, Field
from xxhash import xxh3_64_hexdigest

from linelens.base.errors import LinelensError, describe
from linelens.base.log import warn_sparingly
from linelens.base.named_files import NamedFile
from linelens.console.history.index import Index
from linelens.console.history.search import NEWEST, Filter, find
from linelens.console.inspectors import Inspectors
from linelens.console.pictures import Shown, encoded
from linelens.console.records import Records
from linelens.imaging.locating import Locator, box_in_frame
from linelens.imaging.pictures import Picture, encode_picture
from linelens.imaging.regions import Box, Layout
from linelens.journal.reviews import call_indexes
from linelens.plugin.inspector import GoodPlace, Inspector
from linelens_contracts import Outcome, Verdict

_BOARDS_HELD = 8
_FULL_PIXELS, _LOCATING_PIXELS = 8192, 600
_PASSES_TRIED = 200


class PlacedCall(BaseModel):
    finding: int = Field(description="Its index among the verdict's findings.")
    good_box: Box | None = Field(None, description="The same place on the good board.")
    turn_deg: float = Field(0, description="How far clockwise the frame is turned against that.")


class Guide(BaseModel):
    inspection: str
    calls: list[PlacedCall]
    good: str | None = Field(None, description="The path under /api/ of a good board's picture.")
    taught: bool = Field(False, description="It is the model's own, not just a frame that passed.")


class Guides:
    def __init__(self, index: Index, records: Records, inspectors: Inspectors) -> None:
        self.boards: OrderedDict[str, Shown] = OrderedDict()
        """The good boards that guides have lately named."""
        self._index, self._records, self._inspectors = index, records, inspectors

    def of(
        self, row: int, verdicts: Sequence[Verdict], view_of: Callable[[Verdict], str]
    ) -> Iterator[Guide]:
        for verdict in verdicts:
            indexes, kind = call_indexes(verdict), self._inspectors.kind(verdict)
            if not indexes or kind is None or verdict.outcome is Outcome.ERROR:
                continue
            knows_places = kind.good_place is not Inspector.good_place
            findings = (verdict.findings[index] for index in indexes)
            if knows_places or any(finding.ref and finding.box for finding in findings):
                guide = self._taught(verdict, indexes) if knows_places else None
                yield guide or self._by_a_pass(row, verdict, indexes, view_of(verdict))

    def _taught(self, verdict: Verdict, indexes: list[int]) -> Guide | None:
        places: list[GoodPlace | None]
        try:
            with self._inspectors.lock:
                inspector = self._inspectors.of(verdict)
                places = [inspector.good_place(verdict, verdict.findings[n]) for n in indexes]
        except Exception as error:  # The frame can be reviewed without.
            warn_sparingly("cannot show a good board", verdict.inspector, cause=describe(error))
            return None
        if (first := next(filter(None, places), None)) is None:
            return None
        calls = [
            PlacedCall(finding=n, good_box=it.box, turn_deg=it.turn_deg)
            if it
            else PlacedCall(finding=n)
            for n, it in zip(indexes, places, strict=True)
        ]
        good = f"good-boards/{self._hold(first.board)}"
        return Guide(inspection=verdict.inspection, calls=calls, good=good, taught=True)

    def _hold(self, board: Picture) -> str:
        key = xxh3_64_hexdigest(np.ascontiguousarray(board).data)
        with self._inspectors.lock:
            self.boards[key] = self.boards.get(key) or encoded(board, 1, _FULL_PIXELS)
            self.boards.move_to_end(key)
            if len(self.boards) > _BOARDS_HELD:
                self.boards.popitem(last=False)
        return key

    def _by_a_pass(self, row: int, verdict: Verdict, indexes: list[int], view: str) -> Guide:
        calls = [PlacedCall(finding=index) for index in indexes]
        guide = Guide(inspection=verdict.inspection, calls=calls)
        if (passed := self._a_pass(verdict, view)) is None:
            return guide
        guide.good = f"frames/{passed}/picture?{urlencode({'view': view})}"
        if any(verdict.findings[index].box for index in indexes):
            with suppress(LinelensError):  # The whole of the good board is shown then.
                to_good = self._onto(row, passed, view)
                for call in calls:
                    if box := verdict.findings[call.finding].box:
                        call.good_box = box_in_frame(box, to_good)
                        call.turn_deg = -math.degrees(math.atan2(to_good[1, 0], to_good[0, 0]))
        return guide

    def _a_pass(self, verdict: Verdict, view: str) -> int | None:
        """Of the same product and site. One that is kept whole is better than a newer one."""
        wanted = Filter(
            station=verdict.station, product=verdict.recipe, outcome=Outcome.PASS, counted=True
        )
        small = None
        with self._index.with_journal() as (database, journal):
            for _, row in find(database, journal, wanted, NEWEST, _PASSES_TRIED):
                frame = self._records.frame(journal, row)
                if frame and frame.outcome is Outcome.PASS and view in frame.views:
                    alike = ((it.inspection, it.site) for it in frame.verdicts)
                    if (verdict.inspection, verdict.site) in alike:
                        if not frame.small:
                            return row
                        small = small or row
        return small

    def _onto(self, row: int, passed: int, view: str) -> np.ndarray:
        """The transform from the pixels of one frame to those of the other."""
        (own, own_scale), (good, good_scale) = (self._picture(each, view) for each in (row, passed))
        whole = 0, 0, good.shape[1], good.shape[0]
        layout = Layout(NamedFile("the good board", encode_picture(good, ".bmp")), (whole,))
        to_own = Locator(layout).locate(own).to_frame
        scaled = np.diag([own_scale, own_scale, 1]) @ to_own @ np.diag([1 / good_scale] * 2 + [1])
        return np.linalg.inv(scaled)

    def _picture(self, row: int, view: str) -> tuple[Picture, float]:
        kept = self._records.pictures(row)
        if kept is None or view not in kept.views:
            raise LinelensError("its picture is gone")
        found = kept.views[view].decoded(_LOCATING_PIXELS)
        return found.picture, found.scale * kept.scales.get(view, 1)
