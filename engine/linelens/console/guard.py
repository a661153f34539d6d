"""Stands before every route. It keeps out other sites, and those who have not logged in."""

import socket
from ipaddress import ip_address

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from linelens.base.roles import Role
from linelens.console.link import Denied
from linelens.console.site import Site

_PROBES = ("/healthz", "/readyz", "/metrics")
_OPEN = (*_PROBES, "/login", "/api/login")
_POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-cache"),
]


class Guard:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app = app
        self._login = site.login
        self._on_loopback = site.start.on_loopback
        self._https = bool(site.start.certificate)
        names = "localhost", socket.gethostname(), *site.start.hosts
        self._hosts = {name.lower() for name in names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                # A report brings a policy of its own, which allows no script at all.
                own = any(name == _HEADERS[0][0] for name, _ in message["headers"])
                message["headers"] = [*message["headers"], *_HEADERS[own:]]
            await send(message)

        try:
            app = await self._admit(HTTPConnection(scope))
        except Denied as denied:
            app = refusal(denied)
        await app(scope, receive, send_with_headers)

    async def _admit(self, connection: HTTPConnection) -> ASGIApp:
        path = connection.scope["path"]
        if path.startswith("/api/") and _from_another_site(connection):
            raise Denied("other-site", "pages of other sites may not use the console")
        if self._https and connection.scope["scheme"] != "https" and path not in _PROBES:
            return _to_https(connection)
        if not self._login.required:
            if self._on_loopback or path not in _PROBES:
                self._check_host(connection.headers.get("host", ""))
            connection.scope["role"] = Role.ADMIN
        elif path not in _OPEN and not path.startswith("/static/"):
            connection.scope["user"] = user = await self._login.user(connection)
            if user is None and path == "/":
                return RedirectResponse("login", 303)
            if user is None or not (account := self._login.accounts.get(user)):
                raise Denied("no-login", "log in, or send a user and password by basic auth")
            connection.scope["role"] = account.role
        return self._app

    def _check_host(self, host: str) -> None:
        """A site can point its own name at this machine. With a login, it would have no cookie."""
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if name.lower() not in self._hosts:
            try:
                ip_address(name)
            except ValueError:
                problem = f"to reach the console as {name[:100]!r}, add that to [console] hosts"
                raise Denied("other-host", problem) from None


def _to_https(connection: HTTPConnection) -> Response:
    """A browser is sent on. A program is not, or it would go on showing its password."""
    address = connection.url.replace(scheme="https")
    if connection.scope["path"] in ("/", "/login") and "authorization" not in connection.headers:
        return RedirectResponse(address, 307)
    return refusal(Denied("needs-https", f"the console needs HTTPS; use https://{address.netloc}"))


def _from_another_site(connection: HTTPConnection) -> bool:
    """Browsers say so in one of two headers, which no page can set. Programs send neither."""
    headers = connection.headers
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def refusal(denied: Denied) -> Response:
    return JSONResponse({"reason": denied.reason, "message": str(denied)}, denied.status)
