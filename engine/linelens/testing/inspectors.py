"""Runs an inspector that need not be installed, through the engine's own pipeline."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from linelens.inspector import Inspector, Report
from linelens.jobs import Job, Payload
from linelens.pictures import Picture
from linelens.pipeline import Pipeline
from linelens.steps import make_step, unregistered_model


def run_inspector(
    inspector: type[Inspector[Any, Any]],
    picture: Picture | Mapping[str, Picture],
    *,
    expect: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    model: Path | None = None,
) -> Report:
    """The report on an RGB picture, or on several by view. `model` is a bundle's folder."""
    folder = model or inspector.shipped_model
    stored = unregistered_model(folder) if folder else None
    step = make_step(inspector.name, inspector, stored, settings=settings, identify=not expect)
    views = picture if isinstance(picture, Mapping) else {step.views[0]: picture}
    payloads = {
        view: Payload(each.tobytes(), "rgb8", each.shape[1], each.shape[0])
        for view, each in views.items()
    }
    pipeline = Pipeline(lambda _: inspector)
    pipeline.load(step)
    return pipeline.run([step], [Job(payloads, expect or {})])[0][0].report
