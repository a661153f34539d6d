"""What every route of the console has at hand."""

from asyncio import to_thread
from urllib.parse import unquote

from fastapi import Request
from pydantic import BaseModel, Field

from linelens.base.errors import suggest
from linelens.console.history.index import Index
from linelens.console.link import Denied, EngineLink
from linelens.console.live import Live
from linelens.console.login import Login
from linelens.console.protocol import Start

LAST_ROW = 2**63 - 1


class Signed(BaseModel, extra="forbid", str_strip_whitespace=True):
    by: str | None = Field(None, max_length=64, description="Your name, where there is no login.")


class Site:
    def __init__(self, start: Start, engine: EngineLink) -> None:
        self.home = start.home
        self.start = start
        self.engine = engine
        self.live = Live(engine)
        self.index = Index(start.home)
        self.login = Login(start) if start.passwords else None

    def operator(self, request: Request, body: Signed) -> str:
        """Whoever is logged in; or where there is no login, the name that they give."""
        if self.login:
            user, shown = str(request.scope["user"]), request.headers.get("x-operator")
            if shown is not None and unquote(shown) != user:  # Tabs share their cookie.
                raise Denied("other-user", f"{user} has logged in here since; nothing was done")
            return user
        if not body.by:
            raise Denied("bad-request", "by: give your name, which is recorded")
        return body.by

    async def check_station(self, request: Request) -> None:
        """A misspelt station would seem to have no fails, and nothing to review."""

        def with_frames() -> set[str]:
            with self.index.reading(fresh=False) as database:
                return {name for (name,) in database.execute("SELECT station FROM kinds")}

        name = request.query_params.get("station")
        if not name or name in (known := await to_thread(with_frames)):
            return
        known.update((await self.live.snapshot()).stations)
        if name not in known and not self.index.behind:
            hint = suggest(name[:100], sorted(known))
            raise Denied("unknown-station", f"unknown station {name[:100]!r}; {hint}")
