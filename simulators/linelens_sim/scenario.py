"""A scenario file: what each station's camera sends, and how well the engine must do."""

import math
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, field_validator, model_validator

from linelens.sdk import LinelensError, read_table, validate
from linelens_contracts.topics import Name
from linelens_sim.drift import Drift
from linelens_sim.plc import SCHEMES

MAX_FRAMES = 1_000_000
MAX_PICTURES = 10_000

# Read as text, so that `lost = true` is a fault and not a share of one.
_AS_TEXT = BeforeValidator(str)
Share = Annotated[float, Field(ge=0, le=1), _AS_TEXT]
Count = Annotated[int, Field(ge=0), _AS_TEXT]
Positive = Annotated[float, Field(gt=0, le=1e9), _AS_TEXT]


class Limits(BaseModel):
    """The most that a station may have. Each is named after a figure of `Score`."""

    escapes: Count = 0
    false_calls: Count = 0
    errors: Count = 0
    losses: Count = 0
    late: Count = 0
    decided_twice: Count = 0
    review_rate: Share = 1
    p99_ms: Positive = math.inf


class StationScenario(BaseModel):
    scene: str | None = None
    via: str = "mqtt"
    rate: Positive = 10
    frames: Annotated[Count, Field(ge=1)] | None = None
    pictures: Annotated[Count, Field(ge=1, le=MAX_PICTURES)] = 200
    defect_rate: Share = 0.1
    lost: Share = 0
    repeated: Share = 0
    drift: Drift | None = None
    recipe: Annotated[Name, _AS_TEXT] | None = None
    camera: Path | None = None
    expect: dict[str, Any] | None = None
    limits: Limits = Field(default_factory=Limits)

    @field_validator("via")
    @classmethod
    def _known_way(cls, via: str) -> str:
        if via.startswith(("tcp://", "ipc://", *SCHEMES)):
            return via
        if via.lower() not in ("mqtt", "zeromq"):
            raise ValueError(
                'give "mqtt", "zeromq", an address that the station subscribes to, or that of '
                "its adapter, as in modbus://127.0.0.1:1502/1"
            )
        return via.lower()

    @model_validator(mode="after")
    def _can_lose(self) -> Self:
        if self.lost and self.via == "zeromq":
            raise ValueError('a "zeromq" sender sends again, so `lost` needs another `via`')
        if self.by_plc and (self.lost or self.repeated):
            raise ValueError("a PLC neither loses nor repeats frames, so they need another `via`")
        if self.by_plc != bool(self.camera):
            raise ValueError("a PLC as `via` goes together with `camera`, the folder that it sees")
        return self

    @property
    def by_plc(self) -> bool:
        return self.via.startswith(SCHEMES)


class Scenario(BaseModel):
    seed: Count = 0
    seconds: Positive = 10
    limits: Limits = Field(default_factory=Limits)
    stations: dict[Name, StationScenario] = Field(min_length=1)

    @classmethod
    def read(cls, path: Path) -> "Scenario":
        table = read_table(path)
        try:
            scenario = validate(cls, table)
        except LinelensError as error:
            raise error.under(f"{path}: ") from None
        for station in scenario.stations.values():
            station.camera = station.camera and path.parent / station.camera
        return scenario

    def frames_at(self, name: str) -> int:
        station = self.stations[name]
        return station.frames or max(1, round(self.seconds * station.rate))

    def limits_at(self, name: str) -> Limits:
        own = self.stations[name].limits
        return self.limits.model_copy(update=own.model_dump(exclude_unset=True))

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        for name, station in self.stations.items():
            most, kind = (MAX_PICTURES, "drifting ") if station.drift else (MAX_FRAMES, "")
            if self.frames_at(name) > most:
                raise ValueError(f"stations.{name}: a camera sends at most {most:,} {kind}frames")
        return self
