"""A station's files, the folders that it may watch, and what its sources see."""

from asyncio import to_thread
from typing import Any, Literal

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, Field

from linelens.base.errors import LinelensError
from linelens.base.roles import Role
from linelens.console.access.routes import needs
from linelens.console.api.frames import picture_response
from linelens.console.link import Denied
from linelens.console.pictures import show
from linelens.console.site import Site
from linelens.inspection.jobs import Payload

_FULL_PIXELS, _SMALL_PIXELS = 8192, 960
_SUFFIXES = {b"\xff\xd8": ".jpg", b"\x89P": ".png"}


class File(BaseModel):
    file: str = Field(description="As the configuration would name it.")


class Looking(BaseModel, extra="forbid"):
    name: str = Field("", description="The source's name in the station.")
    source: dict[str, Any] | None = Field(None, description="Its table; none for senders' frames.")
    seen: str = Field("", description="The `X-Picture` of the last answer.")


class Capturing(Looking):
    into: str = ""


def add(app: FastAPI, site: Site) -> None:
    @app.post("/api/setup/stations/{station}/upload", summary="Put a file in a station's folder")
    @needs(Role.ENGINEER, large_body=True)
    async def upload(
        station: str,
        name: str,
        request: Request,
        into: str = "",
        kind: Literal["picture", "any"] = "any",
    ) -> File:
        """The body is the file. It replaces none, since its name gets a part of its hash."""
        uploads = await to_thread(lambda: site.setup.uploads)
        return File(file=await uploads.receive(request, station, name, into, kind))

    @app.get("/api/setup/stations/{station}/picture", response_class=Response)
    @needs(Role.ENGINEER)
    def picture(station: str, file: str, small: bool = False) -> Response:
        """A picture in the station's folder, or one of its reference pictures."""
        data = site.setup.read_picture(station, file)
        shown = show(Payload(data), False, _SMALL_PIXELS if small else _FULL_PIXELS)
        return picture_response(shown)

    @app.get("/api/setup/stations/{station}/folders", summary="Folders that a source may use")
    @needs(Role.ENGINEER)
    def folders(station: str, path: str | None = None) -> dict[str, Any]:
        places = site.setup.places(station, site.setup.store.read().table)
        return places.listing(path).model_dump()

    @app.post("/api/setup/stations/{station}/inbox", summary="Make a station's own hot folder")
    @needs(Role.ENGINEER)
    def inbox(station: str) -> File:
        return File(file=site.setup.uploads.make_inbox(station))

    @app.post("/api/setup/stations/{station}/discover", summary="The cameras that are connected")
    @needs(Role.ENGINEER)
    def discover(station: str, body: Looking) -> dict[str, dict[str, Any]]:
        from linelens.console.setup.previews import discover

        whole = site.setup.store.valid(site.setup.store.read())
        return discover(*site.setup.source(station, body.name, body.source or {}, whole))

    async def latest(station: str, body: Looking) -> tuple[str, Payload | None]:
        """A camera that the engine holds cannot be opened again, so its frames are shown."""
        if body.source and (
            preview := await to_thread(
                lambda: site.setup.preview(station, body.name, body.source or {})
            )
        ):
            if problem := preview.problem:
                raise Denied("no-picture", problem)
            number, payload = preview.latest or (0, None)
            return "starting" if preview.starting else f"preview-{number}", payload
        await site.live.watch()
        if (held := site.live.latest(station)) is None:
            return "frame-0", None
        views, view = held.preview.views, str((body.source or {}).get("view", ""))
        return f"frame-{held.preview.total}", views.get(view) or next(iter(views.values()), None)

    @app.post("/api/setup/stations/{station}/look", response_class=Response)
    @needs(Role.ENGINEER)
    async def look(station: str, body: Looking) -> Response:
        """What a source sees. Status 204 if there is nothing new. Ask again to keep it open."""
        mark, payload = await latest(station, body)
        shown = None
        if payload and mark != body.seen:
            is_grid = bool((held := site.live.latest(station)) and held.grids)
            async with site.live.drawing:
                if not (shown := await to_thread(show, payload, is_grid, _FULL_PIXELS)):
                    raise Denied("no-picture", "what it gives cannot be shown as a picture")
        response = picture_response(shown)
        response.headers["x-picture"] = mark
        return response

    @app.post("/api/setup/stations/{station}/capture", summary="Keep what a source sees")
    @needs(Role.ENGINEER)
    async def capture(station: str, body: Capturing) -> File:
        if (payload := (await latest(station, body))[1]) is None:
            raise LinelensError("there is no live picture yet")

        def keep(payload: Payload) -> str:
            from linelens.imaging.pictures import encode_picture

            suffix = None if payload.encoding else _SUFFIXES.get(bytes(payload.data[:2]))
            data = payload.data if suffix else encode_picture(payload.decoded().picture, ".png")
            name = f"capture{suffix or '.png'}"
            return site.setup.uploads.keep(station, name, bytes(data), body.into, "picture")

        return File(file=await to_thread(keep, payload))
