"""One frame: its record, its pictures, and an operator's decision on it."""

from asyncio import to_thread
from typing import Annotated, Literal

from fastapi import FastAPI, Path, Query, Request, Response
from pydantic import BaseModel, Field

from linelens.console.link import Denied
from linelens.console.pictures import Shown, show
from linelens.console.protocol import Order
from linelens.console.site import LAST_ROW, Signed, Site
from linelens.inspection.jobs import Payload
from linelens.journal.reads import read_case
from linelens.journal.reviews import Action, Decide, Review
from linelens.learning.archive.kept import kept_views
from linelens_contracts import Outcome, Result, Verdict

Row = Annotated[int, Path(ge=1, le=LAST_ROW, description="The frame's number in the journal.")]
_FULL_PIXELS = 8192
_QUEUE_PAGE = 200


class Frame(BaseModel):
    row: int
    result: Result
    verdicts: list[Verdict]
    reviews: list[Review] = Field(description="Oldest first. Their number is the `revision`.")
    outcome: Outcome = Field(description="With what operators decided.")
    reason: str
    views: list[str] = Field(description="Those whose pictures are still there.")


class Waiting(BaseModel, extra="forbid"):
    station: str | None = None
    first: Literal["oldest", "newest"] = "oldest"


class Queue(BaseModel):
    count: int
    rows: list[int] = Field(description=f"The first {_QUEUE_PAGE}.")


class Decision(Signed):
    inspection: str = Field(max_length=64)
    action: Action
    label: str | None = Field(None, max_length=64, description="What it truly is.")
    text: str | None = Field(None, max_length=256, description="What it truly reads.")
    revision: int = Field(0, description="How many of the frame's `reviews` you have seen.")


def add(app: FastAPI, site: Site) -> None:
    async def views_of(row: int) -> dict[str, Payload]:
        if held := site.live.find(row):
            return dict(held.preview.views)
        return await to_thread(kept_views, site.home, row)

    @app.get("/api/queue", summary="The frames that wait for review")
    def queue(wanted: Annotated[Waiting, Query()]) -> Queue:
        station, first = wanted.station, wanted.first
        among = "FROM waiting WHERE " + ("station = :station" if station else "1")
        order = f"ORDER BY result {'DESC' if first == 'newest' else ''} LIMIT {_QUEUE_PAGE}"
        with site.index.reading() as database:
            (count,) = database.execute(f"SELECT count(*) {among}", {"station": station}).fetchone()
            rows = database.execute(f"SELECT result {among} {order}", {"station": station})
            return Queue(count=count, rows=[row for (row,) in rows])

    @app.get("/api/frames/{row}", summary="A frame's verdicts, and what operators decided")
    async def frame(row: Row) -> Frame:
        if (case := await to_thread(read_case, site.home, row)) is None:
            raise Denied("not-found", "the journal has no such frame")
        (outcome, reason), views = case.standing, list(await views_of(row))
        return Frame(row=row, **case._asdict(), outcome=outcome, reason=reason, views=views)

    @app.get("/api/frames/{row}/picture", summary="A view, as JPEG or PNG", response_class=Response)
    async def picture(
        row: Row, view: str = "", small: Annotated[bool, Query(description="For a tile.")] = False
    ) -> Response:
        """Status 204 if there is none. `X-Scale` is the frame's pixels per pixel of this."""
        if small and (held := site.live.find(row)) and view in held.preview.views:
            return _response(await site.live.tile(held, view))
        payload, case = (await views_of(row)).get(view), await to_thread(read_case, site.home, row)
        if payload is None or case is None:
            return _response(None)
        is_grid = (await site.live.snapshot()).is_grid(case.verdicts[0].station, view)
        async with site.live.drawing:
            return _response(await to_thread(show, payload, is_grid, _FULL_PIXELS))

    @app.post("/api/frames/{row}/review", summary="Accept, reject or relabel, or undo that")
    async def review(row: Row, body: Decision, request: Request) -> Frame:
        """The answer comes once the journal has the decision."""
        truth = {"label": body.label or None, "text": body.text or None}
        decide = Decide(result=row, **body.model_dump(exclude={"by"}) | truth)
        await site.engine.ask(Order(decide, site.operator(request, body)))
        return await frame(row)


def _response(shown: Shown | None) -> Response:
    if shown is None:
        return Response(status_code=204)
    headers = {"x-scale": str(shown.scale)}
    if shown.levels:
        headers["x-levels"] = " ".join(map(str, shown.levels))
    return Response(shown.data, headers=headers, media_type=shown.media_type)
