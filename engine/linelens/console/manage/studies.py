"""Attribute agreement studies, on uploaded pictures or on boards that went through a station."""

import shutil
import threading
from asyncio import to_thread
from collections.abc import Generator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi import Path as InPath
from pydantic import BaseModel, Field

from linelens.base.roles import Role
from linelens.console.access.routes import needs
from linelens.console.link import Denied
from linelens.console.manage.reports import printable
from linelens.console.manage.transfers import BODY, receive
from linelens.console.site import Signed, Site
from linelens.reports.agreement import Limits
from linelens_contracts.wire import MAX_PAYLOAD_BYTES

_LISTED = 50
_MOST_FILES, _MOST_BYTES, _MOST_DEPTH = 20_000, 8 << 30, 6
_LONGEST_S = 4 * 3600
_TOKEN = "^[0-9a-f]{16,32}$"


class Studying(Signed):
    station: str
    recipe: str | None = Field(None, description="For pictures. By default, the one in force.")
    upload: str | None = Field(None, pattern=_TOKEN, description="Whose pictures to inspect.")
    good: list[str] = Field([], description="In place of `upload`: serials of good boards.")
    bad: list[str] = Field([], description="Those of bad boards.")
    since: datetime | None = Field(None, description="From when their frames count.")
    limits: Limits = Limits()


class Named(BaseModel):
    name: str


def add(app: FastAPI, site: Site) -> None:
    home, one_at_a_time = site.home, threading.Lock()
    uploaded: dict[str, list[int]] = {}
    """The sizes of each upload's files."""

    def folder_of(upload: str) -> Path:
        from linelens.archives.archive import SCRATCH

        return home / f"{SCRATCH}study-{upload}" / "the folder"

    @app.get("/api/studies", summary="The latest attribute agreement studies, newest first")
    @needs(Role.VIEWER)
    def studies() -> list[dict[str, Any]]:
        from linelens.reports.study import kept_studies

        return [{"name": name, **dict(it)} for name, it in kept_studies(home, _LISTED).items()]

    @app.get("/api/studies/{name}/report", summary="A study's report", response_class=Response)
    @needs(Role.VIEWER)
    def report(name: Annotated[str, InPath(pattern=r"^[\d-]{1,40}$")]) -> Response:
        from linelens.reports.study import FOLDER

        try:
            return printable((home / FOLDER / f"{name}.html").read_text("utf-8"))
        except OSError:
            raise Denied("not-found", f"there is no study {name}") from None

    @app.post("/api/studies/pictures", summary="Add a picture to an upload", openapi_extra=BODY)
    @needs(Role.ENGINEER, large_body=True)
    async def add_picture(
        upload: Annotated[str, Query(pattern=_TOKEN, description="A random name, of hex digits.")],
        path: Annotated[str, Query(max_length=500, description="Such as bad/SN17/1.jpg.")],
        request: Request,
    ) -> None:
        from linelens.archives.archive import clear_scratch, is_plain_name

        if not is_plain_name(path) or path.count("/") > _MOST_DEPTH:
            raise Denied("bad-request", f"path: {path!r} is not a plain path inside the folder")
        if upload not in uploaded:
            clear_scratch(home)
        sizes, size = uploaded.setdefault(upload, []), int(request.headers.get("content-length", 0))
        if len(sizes) >= _MOST_FILES or sum(sizes) + size > _MOST_BYTES:
            most = f"{_MOST_FILES:,} files and {_MOST_BYTES >> 30} GB"
            raise Denied("too-large", f"a study in the console takes {most} at most")
        sizes.append(size)
        await receive(request, folder_of(upload) / path, MAX_PAYLOAD_BYTES)

    @app.post("/api/studies", summary="Run an attribute agreement study")
    @needs(Role.ENGINEER)
    async def study(body: Studying, request: Request) -> Named:
        """It answers once the study is done. Uploaded pictures are then deleted."""
        by, stations = site.operator(request, body), (await site.live.snapshot()).status.stations
        if body.station in stations:
            body.recipe = body.recipe or stations[body.station].recipe
        return Named(name=await to_thread(run, body, by))

    def run(body: Studying, by: str) -> str:
        from linelens.console.setup.child import Child

        folder = folder_of(body.upload) if body.upload else None
        if not one_at_a_time.acquire(blocking=False):
            raise Denied("busy", "another study is running")
        try:
            with closing(Child(_study, site.start.config, home, body, folder, by)) as child:
                return child.next(_LONGEST_S)
        finally:
            one_at_a_time.release()
            if folder:
                uploaded.pop(body.upload or "", None)
                shutil.rmtree(folder.parent, ignore_errors=True)


def _study(
    config: Path, home: Path, asked: Studying, folder: Path | None, by: str
) -> Generator[str, None, None]:
    from linelens.inspection.plans import Planner
    from linelens.reports.from_line import recall_boards
    from linelens.reports.from_pictures import show_pictures
    from linelens.reports.study import keep

    if folder:
        trials = show_pictures(Planner.of(config, home), asked.station, asked.recipe, folder)
    else:
        trials = recall_boards(home, asked.station, asked.good, asked.bad, asked.since)
    yield keep(trials, home, by, asked.limits)[1].stem
