"""`linelens.toml`."""

import re
import socket
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from linelens.base.errors import LinelensError
from linelens.base.named_files import file_stamp
from linelens.base.validation import validate
from linelens.config.bus import MqttConfig, ZeroMQConfig
from linelens.config.console import ConsoleConfig
from linelens.config.journal import JournalConfig
from linelens.config.learning import KeptConfig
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
    commands: CommandsConfig = Field(default_factory=CommandsConfig)
    """What a controller may change."""
    stations: dict[Name, StationConfig] = Field(min_length=1)
    """The stations, by name."""
    routes: dict[Name, RouteConfig] = Field(default_factory=dict)
    """Groups of stations whose results make up a board summary, by name."""
    adapters: dict[Name, AdapterConfig] = Field(default_factory=dict)
    """Connections to PLCs and to the plant's systems, by name."""
    sinks: dict[Name, SinkConfig] = Field(default_factory=dict)
    """Plugins that get every result, by name."""
    _file: tuple[Path, object] | None = None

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
    def stamps(self) -> dict[Path, object]:
        """Its file's stamp, from just before it was read."""
        return dict([self._file] if self._file else [])

    @property
    def folder(self) -> Path:
        """Where relative file names start from."""
        return self.path.parent if self.path else Path.cwd()


def read_config(path: Path, kind: type[Config] = Config) -> Config:
    stamp, table = file_stamp(path), read_table(path)
    try:
        config = validate(kind, table)
    except LinelensError as error:
        raise error.under(f"{path}: ") from None
    config._file = path.absolute(), stamp
    return config
