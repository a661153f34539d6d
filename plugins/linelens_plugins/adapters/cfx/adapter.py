import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, model_validator

from linelens.sdk import Adapter, Event, LinelensError, Secret
from linelens_plugins.adapters.boards import KINDS, board_of
from linelens_plugins.adapters.cfx import messages
from linelens_plugins.adapters.checks import check_installed, check_url


class CfxSettings(BaseModel):
    url: str = Field(repr=False)
    """The broker, as `amqp://HOST:PORT`, or `amqps://HOST:PORT` for TLS."""
    address: str = Field(min_length=1)
    """The exchange or queue to publish to, as in `/exchange/cfx`."""
    handle: str | None = Field(default=None, min_length=1)
    """This endpoint's CFX handle. By default, `linelens.engine.` and the engine's name."""
    username: str | None = None
    """For the broker's login."""
    password: Secret | None = None
    """That user's password."""
    virtual_host: str | None = None
    """The host name that is told to the broker. RabbitMQ takes `vhost:NAME`."""
    ca_file: Path | None = None
    """The authority behind the broker's certificate. By default, the system's are trusted."""
    heartbeat_s: int = Field(default=60, ge=1, le=300)
    """The time between two `CFX.Heartbeat` messages."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        parts = urlsplit(check_url(self.url, "amqp", "amqps"))
        if "@" in self.url or parts.path.strip("/"):
            raise ValueError("`url` ends with the port; use `username`, `password` and `address`")
        if bool(self.username) != bool(self.password):
            raise ValueError("give both `username` and `password`, or neither")
        if self.ca_file and parts.scheme != "amqps":
            raise ValueError("`ca_file` is used only with TLS; start `url` with amqps://")
        return self


class Cfx(Adapter[CfxSettings]):
    name = "cfx"
    Settings = CfxSettings
    kinds = KINDS

    @classmethod
    def check_settings(cls, settings: CfxSettings, recipes: Mapping[str, Collection[str]]) -> None:
        check_installed("proton", "cfx")

    def open(self) -> None:
        from linelens_plugins.adapters.cfx.amqp import Publisher

        it = self.settings
        self._handle = it.handle or f"linelens.engine.{self.line.engine}"
        self._beat_at = 0.0
        login = it.username, it.password.reveal(Path()) if it.password else None
        self._publisher = Publisher(it.url, it.address, *login, it.virtual_host, it.ca_file)
        self._publisher.send(messages.connected(self._handle))

    def write(self, event: Event) -> None:
        if board := board_of(event):
            self._publisher.send(messages.units_inspected(self._handle, board))

    def check(self) -> None:
        """The heartbeat stops with the engine's."""
        self._publisher.keep_alive()
        if time.monotonic() >= self._beat_at and (stations := self.line.stations):
            recipes = dict.fromkeys(each.recipe for each in stations.values())
            every_s = self.settings.heartbeat_s
            self._beat_at = time.monotonic() + every_s - 0.5  # It is looked at once a second.
            self._publisher.send(messages.heartbeat(self._handle, every_s, recipes))

    def close(self) -> None:
        if hasattr(self, "_publisher"):
            with suppress(LinelensError):
                self._publisher.send(messages.shutting_down(self._handle), timeout_s=0.5)
            self._publisher.close()
