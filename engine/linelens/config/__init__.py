"""`linelens.toml`."""

import re
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from linelens.base.errors import LinelensError
from linelens.base.named_files import file_stamp
from linelens.base.validation import validate
from linelens.config.bus import MqttConfig, ZeroMQConfig
from linelens.config.console import ConsoleConfig
from linelens.config.journal import JournalConfig
from linelens.config.learning import KeptConfig
from linelens.config.revisions import Revisions
from linelens.config.setup import SetupConfig
from linelens.config.stations import AdapterConfig, RouteConfig, SinkConfig, StationConfig
from linelens.config.workers import WorkersConfig
from linelens.data.toml import read_table
from linelens_contracts.topics import MAX_NAME_LENGTH, Name


def _host_name() -> str:
    return re.sub(r"[^\w.-]", "-", socket.gethostname()).strip("-_.")[:MAX_NAME_LENGTH] or "engine"


class CommandsConfig(BaseModel):
    allow: list[Literal["recipe", "promote", "rollback"]] = Field(default_factory=list)
    """Which of the commands `recipe`, `promote` and `rollback` are carried out."""


class Config(BaseModel):
    engine: Name = Field(default_factory=_host_name)
    """The engine's name in topics and verdicts; by default, the host name. No two engines under a
    prefix may share it."""
    mqtt: MqttConfig = Field(default_factory=MqttConfig)
    """The broker."""
    zeromq: ZeroMQConfig = Field(default_factory=ZeroMQConfig)
    """Where frames come in over ZeroMQ."""
    console: ConsoleConfig = Field(default_factory=ConsoleConfig)
    """The web console and its API."""
    workers: WorkersConfig = Field(default_factory=WorkersConfig)
    """The processes that run inspectors."""
    journal: JournalConfig = Field(default_factory=JournalConfig)
    """How long results are kept."""
    kept: KeptConfig = Field(default_factory=KeptConfig)
    """Which pictures are kept for reviews and retraining."""
    setup: SetupConfig = Field(default_factory=SetupConfig)
    """What set-up in the console may reach."""
    commands: CommandsConfig = Field(default_factory=CommandsConfig)
    """What a controller may change."""
    stations: dict[Name, StationConfig] = Field(default_factory=dict)
    """The stations, by name. With none, the console opens on set-up."""
    routes: dict[Name, RouteConfig] = Field(default_factory=dict)
    """Groups of stations whose results make up a board summary, by name."""
    adapters: dict[Name, AdapterConfig] = Field(default_factory=dict)
    """Connections to PLCs and to the plant's systems, by name."""
    sinks: dict[Name, SinkConfig] = Field(default_factory=dict)
    """Plugins that get every result, by name."""
    _file: tuple[Path, object] | None = None
    _revision: tuple[int, str | None] = 0, None

    @model_validator(mode="after")
    def _routes_can_be_completed(self) -> Self:
        routed: dict[str, str] = {}
        for name, route in self.routes.items():
            for station in route.stations:
                if routed.setdefault(station, name) != name:
                    raise ValueError(f"routes.{name}: {station} is on {routed[station]} already")
                if station in self.stations and self.stations[station].mode == "observe":
                    raise ValueError(f"routes.{name}: {station} only observes, so leave it out")
        return self

    @property
    def path(self) -> Path | None:
        return self._file[0] if self._file else None

    @property
    def revision(self) -> tuple[int, str | None]:
        """Its number and who saved it, once `note_revision` has found that out."""
        return self._revision

    def note_revision(self) -> None:
        """It waits for the disk. An engine also runs from a folder that it cannot write."""
        with suppress(LinelensError):
            if self._file:
                found = Revisions(self._file[0]).current()
                if file_stamp(self._file[0]) == self._file[1]:
                    self._revision = found.number, found.by

    @property
    def stamps(self) -> dict[Path, object]:
        """Its file's stamp, from just before it was read."""
        return dict([self._file] if self._file else [])

    @property
    def folder(self) -> Path:
        """Where relative file names start from."""
        return self.path.parent if self.path else Path.cwd()


def read_config(path: Path) -> Config:
    stamp = file_stamp(path)
    return make_config(read_table(path), path, stamp)


def make_config(table: dict[str, Any], path: Path, stamp: object = None) -> Config:
    """As if `table` had been read from `path`."""
    try:
        config = validate(Config, table)
    except LinelensError as error:
        raise error.under(f"{path}: ") from None
    config._file = path.absolute(), stamp
    return config
