"""One frame: its record, its pictures, and what helps an operator to judge it."""

from asyncio import to_thread
from contextlib import suppress
from typing import Annotated, Any

from fastapi import FastAPI, Path, Query, Response
from pydantic import BaseModel, Field

from linelens.base.errors import LinelensError, suggest
from linelens.base.roles import Role
from linelens.console.access.routes import needs
from linelens.console.link import Denied
from linelens.console.pictures import Shown, show
from linelens.console.records import Frame
from linelens.console.site import LAST_ROW, Site
from linelens.data.labels import find_label
from linelens_contracts import Verdict

Row = Annotated[int, Path(ge=1, le=LAST_ROW, description="The frame's number in the journal.")]
_FULL_PIXELS, _TILE_PIXELS = 8192, 960


class Truth(BaseModel):
    truth: str = Field(description="As the model, or an earlier review, spells it.")
    known: bool = Field(description="The model has this class, or an operator has given it.")
    hint: str = Field(description="Which classes are like it.")
    passes: bool | None = Field(description="Whether such a part is good, if the inspector knows.")


def add(app: FastAPI, site: Site) -> None:
    @app.get("/api/frames/{row}", summary="A frame's verdicts, and what operators decided")
    @needs(Role.VIEWER)
    def frame(row: Row) -> Frame:
        return site.frame(row)

    @app.get("/api/frames/{row}/picture", summary="A view, as JPEG or PNG", response_class=Response)
    @needs(Role.VIEWER)
    async def picture(
        row: Row, view: str = "", small: Annotated[bool, Query(description="For a tile.")] = False
    ) -> Response:
        """Status 204 if there is none. `X-Scale` is the frame's pixels per pixel of this."""
        if small and (held := site.live.find(row)) and view in held.preview.views:
            return picture_response(await site.live.tile(held, view))
        kept = await to_thread(site.records.pictures, row)
        if kept is None or view not in kept.views:
            return picture_response(None)
        is_grid = (await site.live.snapshot()).is_grid(kept.station, view)
        async with site.live.drawing:
            size = _TILE_PIXELS if small else _FULL_PIXELS
            shown = await to_thread(show, kept.views[view], is_grid, size)
        return picture_response(
            shown and shown._replace(scale=shown.scale * kept.scales.get(view, 1))
        )

    @app.get("/api/frames/{row}/guides", summary="Where its calls lie on a good board")
    @needs(Role.VIEWER)
    async def guides(row: Row) -> list[dict[str, Any]]:
        """One for each inspection that is reviewed part by part."""
        snapshot = await site.live.snapshot()

        def view_of(verdict: Verdict) -> str:
            own = verdict.recipe, verdict.inspection
            scopes = snapshot.scopes.get(verdict.station, ())
            return next((it.views[0] for it in scopes if (it.recipe, it.inspection) == own), "")

        def found() -> list[dict[str, Any]]:
            return [
                it.model_dump() for it in site.guides.of(row, site.frame(row).verdicts, view_of)
            ]

        return await to_thread(found)

    @app.get("/api/good-boards/{key}", summary="A guide's good board", response_class=Response)
    @needs(Role.VIEWER)
    def good_board(key: str) -> Response:
        return picture_response(site.guides.boards.get(key))

    @app.get("/api/frames/{row}/truth", summary="Whether a class or a text would pass")
    @needs(Role.VIEWER)
    def check_truth(
        row: Row, inspection: str, truth: Annotated[str, Query(max_length=256)]
    ) -> Truth:
        verdicts = {verdict.inspection: verdict for verdict in site.frame(row).verdicts}
        if (verdict := verdicts.get(inspection)) is None:
            raise Denied("not-found", f"the frame has no inspection {inspection[:64]!r}")
        labels, passes = site.labels(verdict), None
        known = find_label(truth, labels)
        with suppress(LinelensError, ValueError), site.inspectors.lock:  # The operator is asked.
            passes = site.inspectors.of(verdict).would_pass(verdict, truth)
        hint = suggest(truth, labels)
        return Truth(truth=known or truth, known=bool(known), hint=hint, passes=passes)


def picture_response(shown: Shown | None) -> Response:
    if shown is None:
        return Response(status_code=204)
    headers = {"x-scale": str(shown.scale)}
    if shown.levels:
        headers["x-levels"] = " ".join(map(str, shown.levels))
    return Response(shown.data, headers=headers, media_type=shown.media_type)
