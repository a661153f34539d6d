"""Inspection with a taught model: register the board, and report each place that differs."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING

import cv2
import numpy as np
from pydantic import BaseModel

from linelens.sdk import BadExpectation, Bundle, Finding, Outcome, Picture, Report, Sample, validate
from linelens_plugins.assembly_detect.boxes import Floats, Indexes, as_finding_box
from linelens_plugins.assembly_detect.reports import CUT_OFF, NOT_FOUND, miscounted, sum_up
from linelens_plugins.assembly_detect.settings import AssemblySettings, ExpectedBoard
from linelens_plugins.assembly_detect.taught.memory import (
    Features,
    Memories,
    Memory,
    Usual,
    with_texture,
)
from linelens_plugins.assembly_detect.taught.registration import CELL, Template

if TYPE_CHECKING:
    import onnxruntime

FEATURES, ARRAYS = "features.onnx", "board.npz"

_MOST_UNSEEN = 0.002
_CLEARLY_OVER = 1.25
_MOST_FINDINGS = 50


class TaughtLimits(BaseModel):
    limit: float
    """How many standard deviations more than usual a place may differ."""
    least_likeness: float


class TaughtBoards:
    def __init__(self, bundle: Bundle, settings: AssemblySettings) -> None:
        limits = validate(TaughtLimits, bundle.manifest.thresholds, "thresholds")
        self._limit, self._least_likeness = limits.limit * settings.tolerance, limits.least_likeness
        self._session = bundle.session(FEATURES)
        arrays = np.load(io.BytesIO(bundle.read(ARRAYS)))
        self._template = Template(arrays["look"], arrays["mask"], arrays["to_search"])
        self._usual, self._watched = (
            Usual(*(arrays[key] for key in Usual._fields)),
            arrays["watched"],
        )
        self._memories = Memories([Memory(arrays[key]) for key in arrays if "memory" in key])
        self.enough_pixels: int = bundle.manifest.preprocessing["taught"]["enough_pixels"]

    def check_expect(self, expect: ExpectedBoard) -> None:
        if expect.placements is not None or expect.counts or (expect.boards or 1) > 1:
            raise BadExpectation(
                "this model knows neither parts nor panels. Expect nothing, or teach it again"
            )

    def report(self, sample: Sample[ExpectedBoard]) -> Report:
        picture = sample.image
        if not (sightings := self._template.find(picture)):
            return sum_up([], NOT_FOUND, "")
        if len(sightings) > 1:
            return sum_up([], miscounted(len(sightings), 1), "")
        (sighting,) = sightings
        if not sighting.in_view[self._watched].mean() >= 1 - _MOST_UNSEEN:
            return sum_up([], CUT_OFF, "")
        if not sighting.likeness >= self._least_likeness:
            return sum_up([], NOT_FOUND, "")
        distances = self._memories.distances(describe(self._session, sighting.board))
        scores = self._usual.excess(distances) * self._watched / self._limit
        frame = np.array(picture.shape[1::-1], np.float64)
        board = Finding(label="board", box=_box(np.argwhere(self._watched), sighting.pose, frame))
        places = list(_differences(scores, sighting.pose, frame, sample))[:_MOST_FINDINGS]
        figures = {"score": round(float(scores.max()), 3), "likeness": round(sighting.likeness, 3)}
        return sum_up([*places, board], None, "the board is like the good ones", **figures)


def describe(session: onnxruntime.InferenceSession, board: Picture) -> list[Features]:
    """At each level, rows × columns × channels."""
    batch = board.transpose(2, 0, 1)[None].astype(np.float32, order="C")
    return with_texture(*(each[0] for each in session.run(None, {"pictures": batch})))


def _differences(
    scores: Features, pose: Floats, frame: Floats, sample: Sample[ExpectedBoard]
) -> Iterator[Finding]:
    """The worst first. A place takes in the cells round it that nearly pass the limit too."""
    count, numbers = cv2.connectedComponents((scores > 0.7).astype(np.uint8))
    peaks = np.zeros(count)
    np.maximum.at(peaks, numbers.astype(int), scores)
    for number in np.argsort(-peaks):
        if (peak := float(peaks[number])) > 1:
            cells = np.argwhere((numbers == number) & (scores > 0.5 * peak))
            left, top, width, height = sample.in_frame(box := _box(cells, pose, frame))
            yield Finding(
                label="differs",
                outcome=Outcome.FAIL if peak > _CLEARLY_OVER else Outcome.REVIEW,
                text=f"differs at {left + width // 2}, {top + height // 2}",
                box=box,
                measurements={"score": round(peak, 3)},
            )


def _box(cells: Indexes, pose: Floats, frame: Floats) -> tuple[int, int, int, int]:
    middles = (cells[:, ::-1] + 0.5) * CELL @ pose[:2, :2].T + pose[:2, 2]
    reach = CELL * np.hypot(*pose[0, :2])
    edges = np.concatenate([middles.min(0) - reach, middles.max(0) + reach])
    return as_finding_box(edges.clip(0, np.tile(frame, 2)))
