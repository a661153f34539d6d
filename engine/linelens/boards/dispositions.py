"""Journals what an operator decides, and tells the controller and the board of it."""

import time
from collections.abc import Callable
from datetime import UTC, datetime

from linelens.app.actions import Refused
from linelens.app.service import Parts
from linelens.base.errors import LinelensError, suggest
from linelens.base.log import log
from linelens.console.protocol import Decide
from linelens.data.labels import find_label
from linelens.journal.reviews import Case, Review, in_force, read_case
from linelens.stations.decisions import JOURNAL_UNAVAILABLE
from linelens_contracts import Disposition, Outcome, Topics, Verdict


class Dispositions:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._topics = Topics(parts.config.mqtt.prefix)
        self._unwritten: set[int] = set()

    def decide(self, told: Decide, once_written: Callable[[], None]) -> None:
        """The review, its message and the board's summary go into one commit. Raises `Refused`."""
        writes = self._parts.writes
        self._parts.commands.check_open()
        case = self._case(told)
        verdict = _verdict_to_decide(case, told)
        outcomes = {"accept": Outcome.PASS, "reject": Outcome.FAIL, "undo": verdict.outcome}
        review = Review(
            **{key: getattr(told, key) for key in ("result", "inspection", "action", "by")},
            **({} if told.action == "undo" else {"label": told.label, "text": told.text}),
            station=verdict.station,
            outcome=outcomes[told.action],
            at=datetime.now(UTC),
        )
        where = verdict.station, verdict.inspection, verdict.frame, verdict.serial
        what = str(review.outcome), review.action, time.time(), review.to_json()
        writes.append("verdicts", told.result, "operator", *where, *what)
        writes.urgent = True
        log.info("an operator's decision", station=verdict.station, **told._asdict())
        if not verdict.observed:
            disposition = _disposition(case._replace(reviews=[*case.reviews, review]))
            writes.notify(self._topics.dispositions(verdict.station), disposition.to_json())
            self._parts.boards.follow(disposition, verdict.station)
        self._unwritten.add(told.result)
        writes.once_written(lambda: self._unwritten.remove(told.result))
        writes.once_written(once_written)

    def _case(self, told: Decide) -> Case:
        try:
            case = read_case(self._parts.home, told.result)
        except LinelensError as error:
            raise Refused(JOURNAL_UNAVAILABLE, str(error)) from None
        if case is None:
            raise Refused("not-found", "the journal has no such frame")
        if told.result in self._unwritten or told.revision != len(case.reviews):
            who = case.reviews[-1].by if case.reviews else "someone"
            raise Refused("conflict", f"{who} decided on this frame meanwhile; look at it again")
        return case


def _verdict_to_decide(case: Case, told: Decide) -> Verdict:
    verdicts = {each.inspection: each for each in case.verdicts}
    if (verdict := verdicts.get(told.inspection)) is None:
        hint = suggest(told.inspection, verdicts)
        raise Refused("not-found", f"the frame has no inspection {told.inspection!r}; {hint}")
    decided = (each.inspection for each in in_force(case.reviews))
    if told.action == "undo" and told.inspection not in decided:
        raise Refused("nothing-to-undo", "there is no decision to undo")
    if told.action == "accept":
        if verdict.outcome is Outcome.ERROR:
            problem = "an inspection that ended in an error cannot be accepted; inspect it again"
            raise Refused("not-inspected", problem)
        if verdict.challenge:
            raise Refused("known-bad", "a known-bad board cannot be accepted")
        expected = verdict.expect.get("label")
        if told.label and expected and not find_label(told.label, [str(expected)]):
            raise Refused("wrong-part", f"{expected} is expected, so {told.label} cannot pass")
    return verdict


def _disposition(case: Case) -> Disposition:
    verdict, (outcome, reason) = case.verdicts[0], case.standing
    return Disposition(
        frame=verdict.frame,
        serial=verdict.serial or "",
        n=case.result.n,
        code=outcome.code,
        outcome=outcome,
        reason=reason,
        site=verdict.site or "",
        attempt=verdict.attempt or 0,
        revision=len(case.reviews),
        by=case.reviews[-1].by,
    )
