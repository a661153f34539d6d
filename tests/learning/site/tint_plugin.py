"""A third party's inspector that learns in no time: it names a part by its colour."""

import json
import os

import numpy as np
from pydantic import BaseModel

from linelens import sdk


class Expected(BaseModel):
    label: str | None = None


class Settings(BaseModel):
    reach: float = 30
    strict: bool = False


class TintTeacher(sdk.Teacher):
    title = "A colour"


class Tint(sdk.Inspector):
    name = "tint"
    Expect = Expected
    Settings = Settings
    teacher = TintTeacher()
    learns_from = "classes"

    def __init__(self, bundle, settings):
        super().__init__(bundle, settings)
        self.colours = json.loads(bundle.read("colours.json"))

    def check_expect(self, expect):
        if self.settings.strict and expect.label not in (None, *dict(self.colours)):
            raise sdk.BadExpectation(f"the model has no class {expect.label!r}")

    def inspect(self, samples):
        return [self.report(each.image.mean((0, 1)), each.expect.label) for each in samples]

    def report(self, colour, expected):
        distance, label = min((np.abs(colour - each).max(), label) for label, each in self.colours)
        outcome = "pass" if expected in (None, label) else "fail"
        outcome = "review" if distance > self.settings.reach else outcome
        return sdk.Report(outcome=outcome, findings=[sdk.Finding(label=label, confidence=1)])

    def implied_label(self, verdict, accepted):
        return verdict.expect.get("label") if accepted else None

    @classmethod
    def train(cls, dataset, out, options):
        colours = [
            (each.label, sdk.read_picture(each.files[""]).mean((0, 1)).tolist())
            for each in sdk.read_classes(dataset, "train")
        ]
        (out / "colours.json").write_text(json.dumps(colours))
        labels = sorted({label for label, _ in colours})
        origin = {"pictures": len(colours), "niceness": os.nice(0)}
        return sdk.Bundle.seal(out, sdk.Manifest(inspector=cls.name, labels=labels, origin=origin))


@sdk.hookimpl
def register_inspectors(register):
    register(Tint)
