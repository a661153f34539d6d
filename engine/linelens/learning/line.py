"""The stations of the engine that last ran on a home, for those who have only that folder."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from linelens.base.errors import LinelensError
from linelens.base.log import log
from linelens.config import Config
from linelens.config.service import Service
from linelens.config.stations import InspectionConfig, StationConfig
from linelens.inspection.plans import Planner
from linelens.models.registry import Registry
from linelens.plugin.discovery import Plugins

# Their settings may hold passwords.
_EQUIPMENT = {"stations": {"__all__": {"sources", "subscribe"}}}


class Place(NamedTuple):
    station: str
    recipe: str
    inspection: str


class _Saved(BaseModel):
    engine: str
    file: Path
    pid: int
    stations: dict[str, StationConfig]


@dataclass(frozen=True)
class Line:
    home: Path
    config: Config
    engine_pid: int = 0
    plugins: Plugins | None = None
    """If they have been found already."""

    @cached_property
    def planner(self) -> Planner:
        return Planner(self.config, self.plugins or Plugins(), Registry(self.home))

    def inspections(self) -> Iterator[tuple[Place, InspectionConfig]]:
        for station, settings in self.config.stations.items():
            for recipe, own in settings.all_recipes.items():
                for name, inspection in own.inspections.items():
                    yield Place(station, recipe, name), inspection

    @cached_property
    def users(self) -> dict[str, dict[Place, InspectionConfig]]:
        """By the model's name, the inspections that use any version of it."""
        users: dict[str, dict[Place, InspectionConfig]] = {}
        for place, inspection in self.inspections():
            if model := self.planner.model_of(place.station, inspection):
                users.setdefault(model.partition("@")[0], {})[place] = inspection
        return users


def learning_folder(home: Path) -> Path:
    return home / "learning"


def write_whole(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    (hidden := path.with_name(f".{path.name}")).write_text(text, encoding="utf-8")
    hidden.replace(path)


class LineFile(Service):
    """Keeps the file that `read_line` reads up to date."""

    def __init__(self, home: Path) -> None:
        self._home = home

    def configure(self, config: Config) -> None:
        try:
            save_line(self._home, config)
        except OSError as error:
            log.error("cannot note the stations for retraining", cause=str(error))


def save_line(home: Path, config: Config) -> None:
    file = config.path or config.folder / "linelens.toml"
    saved = _Saved(engine=config.engine, file=file, pid=os.getpid(), stations=config.stations)
    write_whole(_path(home), saved.model_dump_json(exclude=_EQUIPMENT))


def read_line(home: Path, plugins: Plugins | None = None) -> Line:
    try:
        saved = _Saved.model_validate_json(_path(home).read_bytes())
    except (OSError, ValidationError):
        raise LinelensError(f"{home} knows no stations yet: `linelens run` on it first") from None
    config = Config(engine=saved.engine, stations=saved.stations)
    config._file = saved.file, None
    return Line(home, config, saved.pid, plugins)


def _path(home: Path) -> Path:
    return learning_folder(home) / "line.json"
