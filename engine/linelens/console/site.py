"""What every route of the console has at hand."""

from asyncio import to_thread
from contextlib import suppress
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING
from urllib.parse import unquote

from fastapi import Request
from pydantic import BaseModel, Field

from linelens.base.commands import Command
from linelens.base.errors import LinelensError, suggest
from linelens.console.access.login import Login
from linelens.console.history.index import Index
from linelens.console.history.indexing import FRAMES
from linelens.console.link import Denied, EngineLink
from linelens.console.live import Live
from linelens.console.protocol import Order, Start
from linelens.console.records import Frame, Records
from linelens.data.labels import find_label
from linelens.journal.reads import reading
from linelens.journal.reviews import in_force
from linelens_contracts import Verdict

if TYPE_CHECKING:
    from linelens.console.guides import Guides
    from linelens.console.inspectors import Inspectors
    from linelens.console.overview import Overview
    from linelens.console.setup.context import Setup
    from linelens.plugin.discovery import Plugins

LAST_ROW = 2**63 - 1
_REVIEWS_READ = 1000


class Signed(BaseModel, extra="forbid", str_strip_whitespace=True):
    by: str | None = Field(None, max_length=64, description="Your name, where there is no login.")


class Done(BaseModel):
    message: str


class Site:
    """What needs the plugins is made when it is first used, since they are slow to import."""

    def __init__(self, start: Start, engine: EngineLink) -> None:
        self._setup: Setup | None = None
        self._making_setup = Lock()
        self.home = start.home
        self.start = start
        self.engine = engine
        self.live = Live(engine)
        self.index = Index(start.home)
        self.records = Records(start.home, self.live)
        self.login = Login(start)

    @cached_property
    def plugins(self) -> "Plugins":
        from linelens.plugin.discovery import Plugins

        return Plugins()

    @cached_property
    def inspectors(self) -> "Inspectors":
        from linelens.console.inspectors import Inspectors

        return Inspectors(self.home, self.plugins)

    @cached_property
    def guides(self) -> "Guides":
        from linelens.console.guides import Guides

        return Guides(self.index, self.records, self.inspectors)

    @cached_property
    def overview(self) -> "Overview":
        from linelens.console.overview import Overview

        return Overview(self.home, self.inspectors)

    @property
    def setup(self) -> "Setup":
        with self._making_setup:
            if self._setup is None:
                from linelens.console.setup.context import Setup

                self._setup = Setup(self.start.config, self.home, self.plugins)
            return self._setup

    def frame(self, row: int) -> Frame:
        with reading(self.home) as journal:
            if (frame := self.records.frame(journal, row)) is None:
                raise Denied("not-found", "the journal has no such frame")
        return frame

    def labels(self, verdict: Verdict) -> list[str]:
        """Its model's classes, and those that operators have lately given at its inspection."""
        with reading(self.home) as journal:
            given = in_force(journal.latest_reviews(_REVIEWS_READ))
        place, labels = (verdict.station, verdict.inspection), []
        with suppress(LinelensError):
            labels += self.inspectors.classes(verdict)
        for review in given:
            if (
                review.label
                and (review.station, review.inspection) == place
                and not find_label(review.label, labels)
            ):
                labels.append(review.label)
        return labels

    def operator(self, request: Request, body: Signed) -> str:
        """Whoever is logged in; or where there is no login, the name that they give."""
        if user := str(request.scope.get("user") or ""):
            shown = request.headers.get("x-operator")
            if shown is not None and unquote(shown) != user:  # Tabs share their cookie.
                raise Denied("other-user", f"{user} has logged in here since; nothing was done")
            return user
        if not body.by:
            raise Denied("bad-request", "by: give your name, which is recorded")
        return body.by

    async def order(self, command: Command, request: Request, body: Signed) -> str:
        """Hands it to the engine's door, in the name and with the role of whoever asks."""
        order = Order(command, self.operator(request, body), request.scope["role"])
        return str(await self.engine.ask(order))

    async def check_station(self, request: Request) -> None:
        """A misspelt station would seem to have no fails, and nothing to review."""

        def with_frames() -> set[str]:
            with self.index.reading(fresh=False) as database:
                return FRAMES.values(database, "station")

        name = request.query_params.get("station")
        if not name or name in (known := await to_thread(with_frames)):
            return
        known.update((await self.live.snapshot()).stations)
        if name not in known and not self.index.behind:
            hint = suggest(name[:100], sorted(known))
            raise Denied("unknown-station", f"unknown station {name[:100]!r}; {hint}")
