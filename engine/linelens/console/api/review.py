"""The review queue, and operators' decisions."""

from asyncio import to_thread
from typing import Annotated

from fastapi import FastAPI, Query, Request
from pydantic import BaseModel, Field

from linelens.base.roles import Role
from linelens.console.access.routes import needs
from linelens.console.api.frames import Row
from linelens.console.history.waiting import Desks, Waiting
from linelens.console.records import Frame
from linelens.console.site import LAST_ROW, Signed, Site
from linelens.data.labels import find_label
from linelens.journal.reads import reading
from linelens.journal.reviews import Action, CallAnswer, Decide, Review, in_force
from linelens_contracts import Outcome

_QUEUE_PAGE = 200
_REVIEWS_READ, _DECISIONS_LISTED = 2000, 20
DeskName = Annotated[str, Field(max_length=64, description="Any text that no other page uses.")]
RowNumber = Annotated[int, Field(ge=1, le=LAST_ROW)]


class Queue(BaseModel):
    count: int
    rows: list[int] = Field(description=f"The first {_QUEUE_PAGE}.")


class Desk(BaseModel):
    desk: DeskName


class Asking(Waiting, Desk):
    idle: bool = Field(False, description="Nobody is at it, so a busy desk may take its frame.")


class Taking(Asking):
    row: RowNumber | None = Field(None, description="The frame to have, if it is to be had.")
    skipped: set[int] = Field(set(), max_length=1000, description="These come last.")


class Taken(BaseModel):
    count: int
    frame: Frame | None = Field(description="It is this desk's for 15 seconds.")
    next: Frame | None = Field(description="Likely to follow it.")


class Holding(Asking):
    row: RowNumber


class Held(BaseModel):
    count: int
    yours: bool = Field(description="It still waits, and no other desk has it.")
    reviews: list[Review]


class Decision(Signed):
    inspection: str = Field(max_length=64)
    action: Action
    label: str | None = Field(None, max_length=64, description="What it truly is.")
    text: str | None = Field(None, max_length=256, description="What it truly reads.")
    calls: list[CallAnswer] | None = Field(None, description="The answer to each call.")
    board: int | None = Field(None, ge=1, description="Decide on only this board of a panel.")
    revision: int = Field(0, description="How many of the frame's `reviews` you have seen.")
    overrule: bool = Field(False, description="Needed to accept or undo another person's reject.")


class Standing(BaseModel):
    """A decision that is in force, with all that it takes to undo it."""

    row: int
    name: str = Field(description="The serial, or else the frame's id.")
    inspection: str
    revision: int
    outcome: Outcome = Field(description="The frame's.")
    review: Review


def add(app: FastAPI, site: Site) -> None:
    desks = Desks()

    @app.get("/api/queue", summary="The frames that wait for review")
    @needs(Role.VIEWER)
    def queue(wanted: Annotated[Waiting, Query()]) -> Queue:
        with site.index.reading() as database:
            return Queue(count=wanted.count(database), rows=wanted.rows(database, _QUEUE_PAGE))

    @app.post("/api/queue/take", summary="Take a waiting frame that no other desk has")
    @needs(Role.OPERATOR)
    def take(body: Taking) -> Taken:
        with desks.turn, site.index.with_journal() as (database, journal):
            rows = body.rows(database, len(desks) + len(body.skipped) + 2)
            stays = body.row if body.row and body.has(database, body.row) else None
            taken = desks.take(body.desk, stays, rows, body.skipped, body.idle)
            frame, after = (site.records.frame(journal, row) if row else None for row in taken)
            return Taken(count=body.count(database), frame=frame, next=after)

    @app.post("/api/queue/hold", summary="Keep a frame for another 15 seconds")
    @needs(Role.OPERATOR)
    def hold(body: Holding) -> Held:
        with desks.turn, site.index.with_journal() as (database, journal):
            yours = body.has(database, body.row) and desks.keep(body.desk, body.row, body.idle)
            case = journal.case(body.row)
            return Held(
                count=body.count(database), yours=yours, reviews=case.reviews if case else []
            )

    @app.post("/api/queue/leave", summary="Give a desk's frames back")
    @needs(Role.OPERATOR)
    def leave(body: Desk) -> None:
        with desks.turn:
            desks.leave(body.desk)

    @app.post("/api/frames/{row}/review", summary="Accept, reject or relabel, or undo that")
    @needs(Role.OPERATOR)
    async def review(row: Row, body: Decision, request: Request) -> Frame:
        """The answer comes once the journal has the decision.

        If none comes, send the same again: its `revision` lets it count only once.
        """
        label = await to_thread(spelt, row, body) if body.label else None
        fields = body.model_dump(exclude={"by"}) | {"label": label, "text": body.text or None}
        await site.order(Decide(result=row, **fields), request, body)
        return await to_thread(site.frame, row)

    def spelt(row: int, body: Decision) -> str | None:
        """`Coil` must not become a class beside `coil`."""
        verdicts = (each for each in site.frame(row).verdicts if each.inspection == body.inspection)
        labels = [label for verdict in verdicts for label in site.labels(verdict)]
        return find_label(body.label or "", labels) or body.label

    @app.get("/api/decisions", summary="Someone's latest decisions that still stand, newest first")
    @needs(Role.VIEWER)
    def decisions(by: str) -> list[Standing]:
        found = []
        with reading(site.home) as journal:
            latest = in_force(journal.latest_reviews(_REVIEWS_READ))
            own = sorted((it for it in latest if it.by == by), key=lambda it: it.at)[::-1]
            for each in own[:_DECISIONS_LISTED]:
                if (case := journal.case(each.result)) and each in in_force(case.reviews):
                    found.append(
                        Standing(
                            row=each.result,
                            name=case.result.serial or case.result.frame,
                            inspection=each.inspection,
                            revision=len(case.reviews),
                            outcome=case.standing[0],
                            review=each,
                        )
                    )
        return found
