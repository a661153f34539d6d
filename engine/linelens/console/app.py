"""The console's pages and API, put together."""

import sqlite3
from functools import partial
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from linelens.console.api import changes, frames, history, inspecting, line, models, probes, session
from linelens.console.guard import Guard, refusal
from linelens.console.link import Denied
from linelens.console.site import Site
from linelens.errors import LinelensError

_STATIC = Path(__file__).with_name("static")


class Refusal(BaseModel):
    reason: str
    message: str


def make_app(site: Site) -> ASGIApp:
    app = FastAPI(
        title="linelens",
        version="1",
        description="Inspect images, follow the line, review frames, and change models.",
        docs_url=None,  # Both of FastAPI's pages load their scripts from the internet.
        redoc_url=None,
        responses={"4XX": {"model": Refusal}},
    )
    for routes in (inspecting, line, frames, history, models, changes, probes, session):
        routes.add(app, site)
    for path, page in ("/", "index.html"), ("/login", "login.html"):
        app.add_route(path, partial(_page, page), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_STATIC))
    for kind in (LinelensError, RequestValidationError, sqlite3.Error, ClientDisconnect):
        app.add_exception_handler(kind, _refuse)
    return Guard(app, site)


async def _page(name: str, _: Request) -> Response:
    return FileResponse(_STATIC / name)


async def _refuse(_: Request, error: Exception) -> Response:
    match error:
        case Denied():
            return refusal(error)
        case RequestValidationError():
            faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
            return refusal(Denied("bad-request", "; ".join(faults)))
        case sqlite3.Error():
            return refusal(Denied("journal-unavailable", f"cannot read the history: {error}"))
        case _:
            return refusal(Denied("refused", str(error)))
