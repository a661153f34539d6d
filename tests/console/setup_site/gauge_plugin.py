"""A third party's inspector and camera, with settings of every kind."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field, SecretStr

from linelens.sdk import (
    Camera,
    CameraSettings,
    Capture,
    Inspector,
    Report,
    Secret,
    hookimpl,
)


class Band(BaseModel):
    most: float = 255
    table: Path | None = None


class Settings(BaseModel):
    band: Band = Band()
    colour: Literal["red", "green"] = "red"
    """Which colour to `measure`."""
    licence: SecretStr | None = None
    log: str = ""
    weights: dict[str, int] = {}
    crash: bool = False


class Expect(BaseModel):
    least: int = Field(0, ge=0, description="The darkest that passes.")
    drawing: object = None


class Gauge(Inspector):
    """Measures how bright it is."""

    name = "gauge"
    Settings = Settings
    Expect = Expect
    needs_expectation = True
    file_keys = ("drawing",)

    def __init__(self, bundle, settings):
        super().__init__(bundle, settings)
        if settings.crash:
            raise RuntimeError("as ordered")

    def inspect(self, samples):
        reports = []
        for sample in samples:
            level = sample.image[..., ("red", "green").index(self.settings.colour)].mean()
            good = sample.expect.least <= level <= self.settings.band.most
            reports.append(Report(outcome="pass" if good else "fail", summary=f"level {level:.0f}"))
        return reports


class LampSettings(CameraSettings):
    host: str
    level: int = 100
    pin: SecretStr | None = None
    login: Secret | None = None


class Lamp(Camera):
    name = "lamp"
    Settings = LampSettings

    @classmethod
    def discover(cls, settings):
        return {"Left": {"host": "left"}, "Right": {"host": "right"}}

    def open(self):
        if self.settings.host == "unplugged":
            raise OSError("no such lamp")

    def take(self, after):
        return Capture(np.full((30, 40), self.settings.level, np.uint8))


@hookimpl
def register_inspectors(register):
    register(Gauge)


@hookimpl
def register_sources(register):
    register(Lamp)
