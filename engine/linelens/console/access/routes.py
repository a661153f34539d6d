"""How a route says who may use it. That is checked before any of the request's body is read."""

from collections.abc import Callable, Coroutine
from typing import Any, NamedTuple, TypeVar

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.requests import HTTPConnection

from linelens.base.roles import Role
from linelens.console.link import Denied

_Endpoint = TypeVar("_Endpoint", bound=Callable[..., Any])
_MAX_BODY_BYTES = 64 * 1024


class Needs(NamedTuple):
    role: Role | None
    """None lets in those who have not logged in, if the guard does."""
    large_body: bool = False
    most_bytes: int = _MAX_BODY_BYTES


def needs(
    role: Role | None, *, large_body: bool = False, most_bytes: int = _MAX_BODY_BYTES
) -> Callable[[_Endpoint], _Endpoint]:
    """Goes under `@app.get`. A route that takes a `large_body` must limit that itself."""

    def declare(endpoint: _Endpoint) -> _Endpoint:
        vars(endpoint)["needs"] = Needs(role, large_body, most_bytes)
        return endpoint

    return declare


def require(connection: HTTPConnection, role: Role) -> None:
    """For what a route needs only at times, beyond what it has declared."""
    own: Role | None = connection.scope.get("role")
    if own is None:
        raise Denied("no-login", "log in, or send a user and password by basic auth")
    if not own.includes(role):
        raise Denied("not-allowed", own.refusal(connection.scope["user"], role))


class GuardedRoute(APIRoute):
    """One that has declared nothing is for admins alone."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        if declared := getattr(endpoint, "needs", None):
            extra = options.get("openapi_extra") or {}
            options["openapi_extra"] = extra | {"x-role": declared.role or "anyone"}
        super().__init__(path, endpoint, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        role, large_body, most_bytes = getattr(self.endpoint, "needs", Needs(Role.ADMIN))

        async def guarded(request: Request) -> Response:
            if role:
                require(request, role)
            if not large_body and _has_a_large_body(request, most_bytes):
                raise Denied("too-large", f"give a Content-Length, of {most_bytes:,} at most")
            return await handle(request)

        return guarded


def _has_a_large_body(request: Request, most_bytes: int) -> bool:
    headers = request.headers
    return "transfer-encoding" in headers or int(headers.get("content-length", 0)) > most_bytes
