"""What every route of the console has at hand."""

from fastapi import Request
from pydantic import BaseModel, Field

from linelens.console.index import Index
from linelens.console.link import Denied, Link
from linelens.console.live import Live
from linelens.console.login import Login
from linelens.console.protocol import Start

LAST_ROW = 2**63 - 1


class Signed(BaseModel, extra="forbid", str_strip_whitespace=True):
    by: str | None = Field(None, max_length=64, description="Your name, where there is no login.")


class Site:
    def __init__(self, start: Start, engine: Link) -> None:
        self.home = start.home
        self.start = start
        self.engine = engine
        self.live = Live(engine)
        self.index = Index(start.home)
        self.login = Login(start) if start.passwords else None

    def operator(self, request: Request, body: Signed) -> str:
        """Whoever is logged in; or where there is no login, the name that they give."""
        if self.login:
            return str(request.scope["user"])
        if not body.by:
            raise Denied("bad-request", "by: give your name, which is recorded")
        return body.by
