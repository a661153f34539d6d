"""The console's pages and API, put together."""

import re
import sqlite3
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from linelens.base.commands import Refused
from linelens.base.errors import LinelensError
from linelens.base.roles import Role
from linelens.console.access.routes import GuardedRoute, require
from linelens.console.api import (
    changes,
    frames,
    history,
    inspecting,
    line,
    models,
    pages,
    probes,
    review,
    session,
)
from linelens.console.api.setup import parts, pictures, products, revisions, stations
from linelens.console.guard import Guard, refusal
from linelens.console.link import Denied
from linelens.console.manage import archives, reports, studies, users
from linelens.console.site import Site

_STATIC = Path(__file__).with_name("static")
_INSPECT = re.compile("/api/stations/(?P<station>[^/]+)/inspect")
_PLAIN_WORDS = {
    "extra_forbidden": "unknown key",
    "missing": "this is needed",
    "string_too_long": "it is too long; {max_length} characters fit",
    "literal_error": "give {expected}",
    "enum": "give {expected}",
    "int_parsing": "give a whole number",
    "string_pattern_mismatch": "this is not in the right form",
    "datetime_from_date_parsing": "give a time such as 2027-03-28T06:00",
}


class Refusal(BaseModel):
    reason: str
    message: str


def make_routes(site: Site) -> tuple[FastAPI, Callable[[Request], Awaitable[Response]]]:
    """With the endpoint that takes frames."""
    app = FastAPI(
        title="linelens",
        version="1",
        description="Inspect images, follow the line, review frames, and change models.",
        docs_url=None,  # Both of FastAPI's pages load their scripts from the internet.
        redoc_url=None,
        responses={"4XX": {"model": Refusal}},
        dependencies=[Depends(site.check_station)],
    )
    app.router.route_class = GuardedRoute
    inspect = inspecting.add(app, site)
    for routes in (line, frames, review, history, models, changes, pages, probes, session):
        routes.add(app, site)
    for routes in (users, archives, studies, reports):
        routes.add(app, site)
    for routes in (stations, pictures, revisions, products, parts):
        routes.add(app, site)
    for path, page in ("/", "index.html"), ("/login", "login.html"):
        app.add_route(path, partial(_page, page), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_STATIC))
    refused = LinelensError, RequestValidationError, HTTPException, sqlite3.Error, ClientDisconnect
    for kind in refused:
        app.add_exception_handler(kind, _refuse)
    return app, inspect


def make_app(site: Site) -> ASGIApp:
    app, inspect = make_routes(site)

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        """Frames go straight to their endpoint: FastAPI's layers would cost more than it does."""
        if scope["method"] != "POST" or not (found := _INSPECT.fullmatch(scope["path"])):
            return await app(scope, receive, send)
        request = Request({**scope, "path_params": found.groupdict()}, receive)
        try:
            require(request, Role.OPERATOR)
            response = await inspect(request)
        except (Denied, ClientDisconnect) as error:
            response = await _refuse(request, error)
        return await response(scope, receive, send)

    return Guard(route, site)


async def _page(name: str, _: Request) -> Response:
    return FileResponse(_STATIC / name)


async def _refuse(request: Request, error: Exception) -> Response:
    match error:
        case Denied():
            return refusal(error)
        case Refused():
            return refusal(Denied(error.reason, str(error)))
        case RequestValidationError():
            return refusal(Denied("bad-request", "; ".join(map(_explain, error.errors()))))
        case HTTPException(status_code=404 | 405 as status):
            reason = "not-found" if status == 404 else "wrong-method"
            asked = f"{request.method} {request.scope['path'][:100]}"
            return refusal(Denied(reason, f"there is no {asked}; see /openapi.json"))
        case HTTPException():
            return refusal(Denied("bad-request", error.detail))
        case sqlite3.Error():
            return refusal(Denied("journal-unavailable", f"cannot read the history: {error}"))
        case _:
            return refusal(Denied("refused", str(error)))


def _explain(fault: dict[str, Any]) -> str:
    if fault["loc"] == ("body",) or fault["type"] == "json_invalid":
        return "send a JSON object, with the header Content-Type: application/json"
    limits = fault.get("ctx", {})
    plain = _PLAIN_WORDS.get(fault["type"])
    problem = plain.format(**limits) if plain else fault["msg"].removeprefix("Value error, ")
    return f"{fault['loc'][-1]}: {problem}"
