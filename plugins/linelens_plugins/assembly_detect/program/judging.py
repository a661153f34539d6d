"""From a board that lies over the reference to the calls on it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from linelens.sdk import Picture, spread
from linelens_plugins.assembly_detect.boxes import Floats
from linelens_plugins.assembly_detect.program.calls import FAILS_FROM, Call
from linelens_plugins.assembly_detect.program.comparing import (
    PARTS_FILE,
    SURFACE_FILE,
    PartNetwork,
    Scores,
    SurfaceNetwork,
)
from linelens_plugins.assembly_detect.program.crops import Pyramid, moved_by
from linelens_plugins.assembly_detect.program.markings import MarkingReader, Reading
from linelens_plugins.assembly_detect.program.model import READER_FILE, Mask, Part, Program
from linelens_plugins.assembly_detect.program.parts import PartJudge, Seen
from linelens_plugins.assembly_detect.program.places import Places
from linelens_plugins.assembly_detect.program.rules import Rule
from linelens_plugins.assembly_detect.program.surface import SurfaceJudge, scores_of
from linelens_plugins.assembly_detect.settings import AssemblySettings

_ODDS_A_DOUBLING = 4
_FAILING_SHIFT = 1.2
_AT_A_TIME = 16
_LEAST_FOR_DRIFT, _MOST_DRIFT_MM = 5, 0.35


class Evidence(NamedTuple):
    """What a part showed, apart from the surface round it."""

    call: Call
    seen: Seen
    pose: Floats
    """From where it usually lies."""
    reading: Reading | None


@dataclass(frozen=True)
class Judgement:
    parts: list[Call]
    """One for each part, with its worst score. It passes if that is at most 1."""
    places: list[Call]
    """What was called between the parts."""
    evidence: dict[int, Evidence]
    excess: Scores
    """By how much the odds of each cell of the surface lie over its limit."""
    scores: Scores
    score: float


class Networks:
    def __init__(self, program: Program) -> None:
        self.parts = PartNetwork(program.networks[PARTS_FILE])
        self.surface = SurfaceNetwork(program.networks[SURFACE_FILE])
        reader = program.networks.get(READER_FILE)
        self.reader = MarkingReader(reader, program.plan.alphabet) if reader else None


class BoardJudge:
    def __init__(self, program: Program, networks: Networks, settings: AssemblySettings) -> None:
        self._plan, self._reader = program.plan, networks.reader
        self._parts = parts = program.plan.parts
        self.rules = [Rule.of(part, program.plan, settings) for part in parts]
        self._rests = np.array([part.rest for part in parts]).reshape(-1, 3)
        self.part_judge = PartJudge(parts, program.looks, networks.parts)
        self.surface = SurfaceJudge(program, networks.surface)
        self._places = Places(program, self.surface, self.rules, settings)

    def judge(
        self, board: Picture, without: int | None = None, unseen: Mask | None = None
    ) -> Judgement:
        """`without` is a look to do without, and `unseen` has the cells that are out of view."""
        reduced = self.surface.reduced(board)
        unlikeness = self.surface.unlikeness(reduced, without)
        likest = int(unlikeness.sum((1, 2)).argmin())
        # The surface is all network and the parts are much Python, so they go well side by side.
        jobs: list[Callable[[], Any]] = [
            partial(self.judge_parts, board, range(len(self._parts)), likest, without),
            partial(self.surface.first_look, reduced, likest),
        ]
        evidence, first = spread(lambda job: job(), jobs)
        calls = [each.call for each in evidence.values()]
        # What a faulty part has changed round itself needs no second call.
        faulty = [at for at, call in enumerate(calls) if call.score >= FAILS_FROM]
        boxes = [self._parts[at].extent for at in faulty]
        boxes += [moved_by(self._parts[at].body, evidence[at].seen.pose) for at in faulty]
        explained = self.surface.cells_of(boxes, 1.5)
        ignored = explained if unseen is None else explained | unseen
        limits = np.where(ignored, np.inf, self._places.limits)
        logits = self.surface.second_looks(first, reduced, unlikeness, limits)
        excess = (logits[0] - limits).clip(0)
        scores = scores_of(excess) / self._places.tolerances
        places = []
        for call in self._places.calls(excess, scores, logits[1:], explained):
            if call.part is None:
                places.append(call)
            elif calls[call.part].score <= 1 or call.score >= FAILS_FROM > calls[call.part].score:
                calls[call.part] = call
        score = max([float(scores.max()), *(call.score for call in calls)])
        return Judgement(calls, places, evidence, excess, scores, score)

    def judge_parts(
        self, board: Picture, indexes: Sequence[int], likest: int = 0, without: int | None = None
    ) -> dict[int, Evidence]:
        pyramid, seen, readings = Pyramid(board), dict[int, Seen](), dict[int, Reading]()

        def look(some: Sequence[int]) -> None:
            for at, each in self.part_judge.judge(pyramid, some, likest, without).items():
                seen[at], part = each, self._parts[at]
                if self._reader and part.marking and each.odds <= part.limit:
                    body = moved_by(part.body, each.pose)
                    readings[at] = self._reader.read(pyramid, body, part.marking)

        spread(look, (indexes[at : at + _AT_A_TIME] for at in range(0, len(indexes), _AT_A_TIME)))
        poses = self._poses({at: seen[at] for at in indexes})
        return {
            at: Evidence(self._call(at, seen[at], pose, reading), seen[at], pose, reading)
            for at, pose in zip(indexes, poses, strict=True)
            for reading in [readings.get(at)]
        }

    def _poses(self, seen: Mapping[int, Seen]) -> Floats:
        """The board is found mostly by its silkscreen, which on some lies a little off the pads."""
        parts = [self._parts[at] for at in seen]
        poses = (
            np.array([each.pose for each in seen.values()]).reshape(-1, 3) - self._rests[[*seen]]
        )
        ways = np.array([1j ** (part.body.angle_deg / 90) for part in parts])
        shifts = poses[:, :2] @ (1, 1j) * ways
        pairs = zip(parts, seen.values(), strict=True)
        steady = shifts[[it.fitted and not it.leans and each.odds < 0 for it, each in pairs]]
        if len(steady) >= _LEAST_FOR_DRIFT and len(seen) == len(self._parts):
            drift = complex(np.median(steady.real), np.median(steady.imag))
            drift /= max(1, abs(drift) / (_MOST_DRIFT_MM * self._plan.px_per_mm))
            left = (shifts - drift) / ways
            poses[:, 0], poses[:, 1] = left.real, left.imag
        return np.asarray(poses)

    def _call(self, index: int, seen: Seen, pose: Floats, reading: Reading | None) -> Call:
        part, rule = self._parts[index], self.rules[index]
        shift, turn = math.hypot(*pose[:2]), abs(float(pose[2]))
        fault = _fault_of(part, seen)
        scores, detail = {fault: _score(seen.odds - part.limit) / rule.tolerance}, ""
        measurements = {}
        if part.fitted and scores[fault] < FAILS_FROM:
            # A turn moves the middle too, so it is named first.
            moved = max(_stretched(shift / rule.shift), _stretched(turn / rule.turn))
            scores["rotated" if turn > rule.turn else "shifted"] = moved
            measurements["turn_deg"] = round(float(pose[2]), 1)
            if self._plan.designed:
                measurements["shift_mm"] = round(shift / self._plan.px_per_mm, 2)
            if part.polarised and turn < 45:
                scores["reversed"] = (
                    _score(seen.reversed_odds - part.reversed_limit) / rule.tolerance
                )
        if reading and part.marking and turn < 45:
            detail = _weigh_marking(part, reading, scores)
        label = max(scores, key=scores.__getitem__)
        score = 0 if rule.masked else scores[label]
        detail = detail if label in ("wrong-part", "differs") else ""
        return Call(label, score, part.body, index, detail, measurements)


def _fault_of(part: Part, seen: Seen) -> str:
    if not part.fitted:
        return "extra"
    if seen.fault == "differs" and abs(seen.pose[2]) > 50:
        return "rotated"
    return "wrong-part" if seen.fault == "extra" else seen.fault


def _weigh_marking(part: Part, reading: Reading, scores: dict[str, float]) -> str:
    """Print that was read tells more than the look of the part does."""
    assert part.marking is not None
    doubt, certainty = (1 + FAILS_FROM) / 2, 2 * FAILS_FROM
    wanted = next(filter(None, part.marking.texts))
    if reading.text in part.marking.texts:
        if reading.text and part.polarised and (reading.turned or reading.sure):
            scores["reversed"] = certainty if reading.turned else 0
        return ""
    if not (part.marking.named or reading.sure):
        return ""
    if not reading.text:
        scores["differs"] = max(doubt, scores.get("differs", 0))
        return f"its marking {wanted} cannot be read"
    scores["wrong-part"] = certainty if reading.sure and part.marking.named else doubt
    return f"reads {reading.text}, not {wanted}"


def _score(excess: float) -> float:
    return float(2 ** (min(excess, 40) / _ODDS_A_DOUBLING))


def _stretched(share: float) -> float:
    """So that a measure which is a fifth over its limit fails."""
    return float(share ** math.log(FAILS_FROM, _FAILING_SHIFT)) if share < 2 else 2.35 * share
