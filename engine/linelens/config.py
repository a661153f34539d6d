"""`linelens.toml`."""

import os
import re
import socket
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, field_validator

from linelens.bus.addresses import Broker, check_zeromq_address
from linelens.errors import LinelensError
from linelens.validation import read_table, validate
from linelens_contracts import DEFAULT_PREFIX
from linelens_contracts.topics import MAX_NAME_LENGTH, Name, Prefix

ZeroMQAddress = Annotated[str, AfterValidator(check_zeromq_address)]
# Read as text, so that `deadline_ms = true` is a fault and not one millisecond.
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(str)]


def _host_name() -> str:
    return re.sub(r"[^\w.-]", "-", socket.gethostname()).strip("-_.")[:MAX_NAME_LENGTH] or "engine"


def _default_workers() -> int:
    """Two at least, so that one serves while another restarts."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(max(cores or 0, 2), 4)


class MqttConfig(BaseModel):
    url: str | None = None
    prefix: Prefix = DEFAULT_PREFIX
    embedded_port: int = Field(default=1883, ge=1, le=65535)

    @field_validator("url")
    @classmethod
    def _parses(cls, url: str) -> str:
        Broker.parse(url)
        return url

    @property
    def broker(self) -> Broker:
        return Broker.parse(self.url) if self.url else Broker("127.0.0.1", self.embedded_port)


class ZeroMQConfig(BaseModel):
    listen: ZeroMQAddress = "tcp://127.0.0.1:5555"


class ConsoleConfig(BaseModel):
    listen: str = "127.0.0.1:8080"


class WorkersConfig(BaseModel):
    count: int = Field(default_factory=_default_workers, ge=1, le=256)


class JournalConfig(BaseModel):
    repeat_window_s: Positive = 3600


class InspectionConfig(BaseModel):
    inspector: str
    model: str | None = None
    expect: dict[str, Any] = Field(default_factory=dict)
    identify: bool = False
    settings: dict[str, Any] = Field(default_factory=dict)
    view: str | None = None


class StationConfig(BaseModel):
    deadline_ms: Positive = 1000
    subscribe: list[ZeroMQAddress] = Field(default_factory=list)
    reserved_workers: int = Field(default=0, ge=0, le=256)
    inspections: dict[Name, InspectionConfig] = Field(min_length=1)

    @field_validator("subscribe", mode="before")
    @classmethod
    def _one_is_a_list(cls, addresses: object) -> object:
        return [addresses] if isinstance(addresses, str) else addresses


class Config(BaseModel):
    engine: Name = Field(default_factory=_host_name)
    mqtt: MqttConfig = Field(default_factory=MqttConfig)
    zeromq: ZeroMQConfig = Field(default_factory=ZeroMQConfig)
    console: ConsoleConfig = Field(default_factory=ConsoleConfig)
    workers: WorkersConfig = Field(default_factory=WorkersConfig)
    journal: JournalConfig = Field(default_factory=JournalConfig)
    stations: dict[Name, StationConfig] = Field(min_length=1)


def read_config(path: Path) -> Config:
    table = read_table(path)
    try:
        return validate(Config, table)
    except LinelensError as error:
        raise error.under(f"{path}: ") from None
