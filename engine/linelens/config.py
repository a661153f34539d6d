"""`linelens.toml`."""

import os
import re
import socket
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    field_validator,
    model_validator,
)

from linelens.bus.addresses import Broker, check_zeromq_address
from linelens.errors import LinelensError, suggest
from linelens.named_files import file_stamp
from linelens.validation import read_table, validate
from linelens_contracts import DEFAULT_PREFIX, DEFAULT_RECIPE
from linelens_contracts.frame import Sites
from linelens_contracts.status import Mode
from linelens_contracts.topics import MAX_NAME_LENGTH, Name, Prefix

ZeroMQAddress = Annotated[str, AfterValidator(check_zeromq_address)]
# Read as text, so that `deadline_ms = true` is a fault and not one millisecond.
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(str)]
Offset = Annotated[int, Field(ge=0)]
Length = Annotated[int, Field(gt=0)]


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
    region: str | None = None


class RecipeConfig(BaseModel):
    inspections: dict[Name, InspectionConfig] = Field(min_length=1)
    reference: str | dict[str, str] | None = None
    regions: dict[Name, tuple[Offset, Offset, Length, Length]] = Field(default_factory=dict)
    preload: bool = True


class Challenge(BaseModel, frozen=True, coerce_numbers_to_str=True):
    """A known-bad board. With no `site`, each of its frames must fail."""

    serial: str = Field(pattern=r"\S")
    site: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _a_serial_will_do(cls, given: object) -> object:
        return given if isinstance(given, dict | cls) else {"serial": given}


class SourceConfig(BaseModel):
    source: str
    view: str | None = None
    settings: dict[str, Any] = Field(default_factory=dict)


class StationConfig(RecipeConfig):
    """Its own inspections are the recipe `default`."""

    inspections: dict[Name, InspectionConfig] = Field(default_factory=dict)
    recipes: dict[Name, RecipeConfig] = Field(default_factory=dict)
    recipe: str | None = None
    mode: Mode = "live"
    challenges: list[Challenge] = Field(default_factory=list)
    deadline_ms: Positive = 1000
    subscribe: list[ZeroMQAddress] = Field(default_factory=list)
    sources: dict[Name, SourceConfig] = Field(default_factory=dict)
    reserved_workers: int = Field(default=0, ge=0, le=256)

    @field_validator("subscribe", "challenges", mode="before")
    @classmethod
    def _one_is_a_list(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _has_a_recipe_to_start_with(self) -> Self:
        if not self.all_recipes:
            raise ValueError("give it `inspections`, or `recipes`")
        if self.inspections and DEFAULT_RECIPE in self.recipes:
            raise ValueError(f"its own `inspections` are the recipe {DEFAULT_RECIPE!r} already")
        if not self.inspections and (self.regions or self.reference):
            raise ValueError("`reference` and `regions` belong in each recipe that uses them")
        if self.recipe is not None and self.recipe not in self.all_recipes:
            hint = suggest(self.recipe, self.all_recipes)
            raise ValueError(f"unknown recipe {self.recipe!r}; {hint}")
        if self.first_recipe not in self.all_recipes:
            example = next(iter(self.recipes))
            raise ValueError(f'say which recipe it starts with, as in recipe = "{example}"')
        return self

    @property
    def all_recipes(self) -> dict[str, RecipeConfig]:
        return {DEFAULT_RECIPE: self, **self.recipes} if self.inspections else self.recipes

    @property
    def first_recipe(self) -> str:
        only, *others = self.all_recipes
        return self.recipe or (DEFAULT_RECIPE if others else only)


class RouteConfig(BaseModel):
    stations: list[Name] = Field(min_length=1)
    timeout_s: Positive = 600
    sites: dict[Name, Sites] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _sites_are_on_the_route(self) -> Self:
        for station in self.sites.keys() - self.stations:
            raise ValueError(f"`sites` names {station!r}, which is not among its `stations`")
        return self


class SinkConfig(BaseModel):
    sink: str
    settings: dict[str, Any] = Field(default_factory=dict)


class Config(BaseModel):
    engine: Name = Field(default_factory=_host_name)
    mqtt: MqttConfig = Field(default_factory=MqttConfig)
    zeromq: ZeroMQConfig = Field(default_factory=ZeroMQConfig)
    console: ConsoleConfig = Field(default_factory=ConsoleConfig)
    workers: WorkersConfig = Field(default_factory=WorkersConfig)
    journal: JournalConfig = Field(default_factory=JournalConfig)
    stations: dict[Name, StationConfig] = Field(min_length=1)
    routes: dict[Name, RouteConfig] = Field(default_factory=dict)
    sinks: dict[Name, SinkConfig] = Field(default_factory=dict)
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


def read_config(path: Path) -> Config:
    stamp, table = file_stamp(path), read_table(path)
    try:
        config = validate(Config, table)
    except LinelensError as error:
        raise error.under(f"{path}: ") from None
    config._file = path.absolute(), stamp
    return config
