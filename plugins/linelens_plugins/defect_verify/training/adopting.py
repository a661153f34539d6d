"""Gives a trained network new thresholds, from more patches than `train` could hold back."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from linelens import sdk
from linelens.sdk import Bundle, LinelensError, Picture
from linelens_plugins.defect_verify.budget import Budget, EscapeRate
from linelens_plugins.defect_verify.evidence import onnx_runner
from linelens_plugins.defect_verify.geometry import Geometry
from linelens_plugins.defect_verify.kinds import Kinds, folded
from linelens_plugins.defect_verify.patches import read_patches
from linelens_plugins.defect_verify.training.calibration import Calibration


class Description(BaseModel):
    model: Path = Field(description="The folder of a bundle.")
    samples: Path = Field(description="Classes of patches that it was not trained on.")
    escape_rate: EscapeRate | None = None


def adopt(inspector: str, description: Mapping[str, Any], folder: Path, out: Path) -> Bundle:
    given = sdk.validate(Description, description)
    bundle = Bundle.open(folder / given.model)
    manifest = bundle.manifest
    if manifest.inspector != inspector:
        raise LinelensError(f"model: {given.model} is a model of {manifest.inspector}")
    geometry = sdk.validate(Geometry, manifest.preprocessing, "preprocessing")
    before = sdk.validate(Budget, manifest.thresholds, "thresholds")
    examples = read_patches(folder / given.samples, "test", manifest.views)
    views, labels = manifest.views or [""], [folded(label) for label in manifest.labels]
    for example in examples:
        if folded(str(example.label)) not in labels:
            hint = sdk.suggest(str(example.label), manifest.labels)
            raise LinelensError(f"samples: the model has no class {example.label!r}; {hint}")
        if missing := set(views) - set(example.files):
            raise LinelensError(f"{min(example.files.values())} has no {min(missing)} view")

    def views_of(place: int) -> list[Picture]:
        return [geometry.fit(sdk.read_picture(examples[place].files[view])) for view in views]

    targets = np.array([labels.index(folded(str(example.label))) for example in examples])
    run, kinds = onnx_runner(bundle.session()), Kinds.of(manifest.labels, before.passing)
    calibration = Calibration(run, examples, targets, views_of, kinds, geometry)
    for name in manifest.files:
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).write_bytes(bundle.read(name))
    budget, metrics = calibration.settle(given.escape_rate or before.escape_rate, out)
    changes = {
        "preprocessing": calibration.geometry.model_dump(),
        # The golden samples' confidences are at the old temperature.
        "thresholds": budget.model_dump() | {"temperature": before.temperature},
        "metrics": metrics,
    }
    return Bundle.seal(out, manifest.model_copy(update=changes))
