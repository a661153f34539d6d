"""Inspects an image that comes as a request's body, through a station like any other frame."""

import json
import os
import sqlite3
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from fastapi import FastAPI, Request, Response
from pydantic import Field

from linelens.base.errors import suggest
from linelens.base.processes.shared_memory import allocate
from linelens.base.roles import Role
from linelens.console.access.routes import needs
from linelens.console.link import Denied
from linelens.console.protocol import Inspect
from linelens.console.site import Site
from linelens.journal.reads import Reader, open_reader
from linelens_contracts import Disposition, FrameHeader, Result, Verdict
from linelens_contracts.wire import MAX_PAYLOAD_BYTES

# Whoever hears no answer asks again, so there are no gaps to follow.
_KEYS = {k: it for k, it in FrameHeader.model_fields.items() if k not in ("seq", "sender")}
_TABLES = ("expect", "meta")
_MOST_BYTES_AT_ONCE = 2 * MAX_PAYLOAD_BYTES
_SEVERAL_CHUNKS_BYTES = 256 * 1024
"""Such a body is put together in the shared memory where a worker will read it."""
_HINTS = {
    "id": "Made up if left out. The same id, keys and bytes again get the first answer.",
    "expect": 'A JSON object, such as {"label": "resistor"}; or key by key, `expect.label`.',
    "meta": "A JSON object, or key by key. Copied into the verdict.",
    "sites": "All sites at this station as a JSON list, or their number.",
}
_SCHEMA = {
    "parameters": [
        {"name": "station", "in": "path", "required": True, "schema": {"type": "string"}},
        *(
            {
                "name": key,
                "in": "query",
                "description": _HINTS.get(key, field.description or ""),
                "schema": {"type": "string"},
            }
            for key, field in _KEYS.items()
        ),
    ],
    "requestBody": {
        "required": True,
        "description": "An image file, a measured grid, or raw pixels in `encoding`.",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    },
}


class Inspected(Result):
    """The frame's result. Only `code` 1 is a pass: an `error` has status 200 too."""

    verdicts: list[Verdict]
    dispositions: list[Disposition] = Field(
        default_factory=list, description="Only for a repeat of a frame that operators decided on."
    )


def add(app: FastAPI, site: Site) -> Callable[[Request], Awaitable[Response]]:
    journal, bytes_at_once = open_reader(site.home), 0

    @app.post(
        "/api/stations/{station}/inspect",
        summary="Inspect an image",
        responses={200: {"model": Inspected}},
        openapi_extra=_SCHEMA,
    )
    @needs(Role.OPERATOR, large_body=True)
    async def inspect(request: Request) -> Response:
        """The verdicts are journalled and published like any others."""
        nonlocal bytes_at_once
        station, header = request.path_params["station"], _header(request)
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise Denied("bad-request", "send the file itself, as curl's --data-binary @FILE does")
        _check_size(length := int(request.headers.get("content-length", 0)))
        room = allocate(length) if length >= _SEVERAL_CHUNKS_BYTES else None
        chunks, size = [], 0
        try:
            async for chunk in request.stream():
                if chunk:
                    if room:
                        room[size : size + len(chunk)] = chunk
                    else:
                        chunks.append(chunk)
                    size, bytes_at_once = size + len(chunk), bytes_at_once + len(chunk)
                    _check_size(size)
                    if bytes_at_once > _MOST_BYTES_AT_ONCE:
                        raise Denied("overrun", "too many bytes are waiting to be inspected")
            data = (
                room[:size] if room else memoryview(b"".join(chunks))
            )  # Of one chunk, that is no copy.
            chunks.clear()
            frame = Inspect(station, json.dumps(header).encode(), data, request.scope.get("user"))
            result = await site.engine.ask(frame)
        finally:
            bytes_at_once -= size
        body = b'%b,"verdicts":[]}' % result[:-1]
        with suppress(sqlite3.Error):  # The result stands without its verdicts.
            body = _with_verdicts(journal, station, result) or body
        return Response(body, media_type="application/json")

    return inspect


def _with_verdicts(journal: Reader, station: str, body: bytes) -> bytes | None:
    result = json.loads(body)  # An id that is unusable has been replaced.
    if not (row := journal.row_of_frame(station, result["frame"], n=result["n"])):
        return None
    if journal.is_reviewed(row) and (case := journal.case(row)):
        more = {"verdicts": case.verdicts_now, "dispositions": case.dispositions}
        return Inspected(**dict(case.result_now), **more).to_json()
    for _, event in journal.results_after(row - 1, 1):
        if event.body == body:
            verdicts = b",".join(each for _, each in event.verdict_bodies)
            return b'%b,"verdicts":[%b]}' % (body[:-1], verdicts)
    return None


def _check_size(size: int) -> None:
    if size > MAX_PAYLOAD_BYTES:
        raise Denied("too-large", f"the frame is larger than {MAX_PAYLOAD_BYTES:,} bytes")


def _header(request: Request) -> dict[str, Any]:
    """Unknown keys are refused, since passing over a misspelt one could pass a wrong part."""
    fields: dict[str, Any] = {}
    query = request.scope["query_string"].decode(errors="replace")
    for key, text in parse_qsl(query, keep_blank_values=True):
        name, _, inner = key.partition(".")
        if name not in _KEYS or (inner and name not in _TABLES):
            raise Denied("bad-request", f"unknown key {key[:64]!r}; {suggest(name[:64], _KEYS)}")
        if not (text or inner):
            continue
        if name in _TABLES:
            place, new = fields.setdefault(name, {}), {inner: text} if inner else _json(key, text)
        else:
            place, new = fields, {name: _json(key, text) if name == "sites" else text}
        if not isinstance(new, dict):
            raise Denied("bad-request", f"{key}: give a JSON object, or {key}.KEY=VALUE")
        if place.keys() & new:
            raise Denied("bad-request", f"{key} is given twice")
        place |= new
    return {"id": f"http-{os.urandom(8).hex()}"} | fields


def _json(key: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise Denied("bad-request", f"{key}: this is not JSON") from None
