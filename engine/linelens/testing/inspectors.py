"""Runs an inspector that need not be installed, through the engine's own pipeline."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from linelens.base.named_files import read_named_files
from linelens.imaging.pictures import Picture
from linelens.inspection.jobs import Job, Payload
from linelens.inspection.pipeline import Pipeline
from linelens.inspection.steps import make_step, unregistered_model
from linelens.models.registry import StoredModel
from linelens.plugin.inspector import Inspector, Report

Content = Picture | bytes


class Bench:
    """One loaded inspector. Frames may name the files that `expect` names."""

    def __init__(
        self,
        kind: type[Inspector[Any, Any]],
        model: Path | StoredModel | None,
        settings: Mapping[str, Any] | None,
        expect: Mapping[str, Any] | None,
    ) -> None:
        model = model or kind.shipped_model
        stored = model if isinstance(model, StoredModel | None) else unregistered_model(Path(model))
        step = make_step(kind.name, kind, stored, settings=settings, identify=True)
        self.step = replace(step, files=read_named_files(kind.file_keys, expect or {}, Path()))
        self._pipeline = Pipeline(lambda _: kind)
        self.inspector = self._pipeline.load(self.step)

    def run(self, jobs: Sequence[Job]) -> list[Report]:
        """As one batch, however large its pictures."""
        return [answer.report for (answer,) in self._pipeline.run([self.step], jobs, math.inf)]


def as_job(views: Mapping[str, Content], expect: Mapping[str, Any] | None) -> Job:
    return Job({view: _payload(each) for view, each in views.items()}, expect or {})


def _payload(content: Content) -> Payload:
    if isinstance(content, bytes):
        return Payload(content)
    encoding = "rgb8" if content.ndim == 3 else "mono8"
    return Payload(content.tobytes(), encoding, content.shape[1], content.shape[0])


def run_inspector(
    inspector: type[Inspector[Any, Any]],
    picture: Content | Mapping[str, Content],
    *,
    expect: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    model: Path | None = None,
) -> Report:
    """The report on an RGB picture or a file's bytes, or on several by view.

    `model` is a bundle's folder.
    """
    bench = Bench(inspector, model, settings, expect)
    views = picture if isinstance(picture, Mapping) else {bench.step.views[0]: picture}
    return bench.run([as_job(views, expect)])[0]
