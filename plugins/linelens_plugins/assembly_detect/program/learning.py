"""What a program takes from further good boards: new looks, and how much each place varies."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from linelens.sdk import Picture
from linelens_plugins.assembly_detect.program.crops import Pyramid
from linelens_plugins.assembly_detect.program.judging import BoardJudge, Evidence, Networks
from linelens_plugins.assembly_detect.program.model import PART_LIMIT, Part, Program
from linelens_plugins.assembly_detect.program.rules import usual_limits
from linelens_plugins.assembly_detect.settings import AssemblySettings

_MOST_LOOKS, _LEAST_LOOKS, _PIXELS_OF_LOOKS = 48, 6, 40e6
_ROOM, _MOST_RAISED, _MOST_RAISED_CELL = 0.7, 0.75, 2.0
_NEAR_SCORE, _OUTVOTED_SCORE = 0.7, 3.5
_AROUND = np.ones((3, 3), np.uint8)
_FAR_OVER, _LEAST_TO_OUTVOTE = 5.0, 4
_MOST_PLAY = 1.3
"""Times a part's usual limits."""


class Learner:
    def __init__(self, program: Program, networks: Networks) -> None:
        self._program, self._networks, self._parts = program, networks, program.plan.parts
        self.refresh()

    @property
    def most_looks(self) -> int:
        fitting = int(_PIXELS_OF_LOOKS / self._program.mask.size)
        return min(max(fitting, _LEAST_LOOKS), _MOST_LOOKS)

    def refresh(self) -> None:
        """After looks or limits have changed."""
        self.judge = BoardJudge(self._program, self._networks, AssemblySettings())

    def add(self, board: Picture, name: str, vouched: bool) -> Iterator[str]:
        """Says what it would not learn. A board is `vouched` for if its calls were looked at."""
        evidence = self.judge.judge_parts(board, range(len(self._parts)))
        number = self._program.add_look(board, name)
        for at, each in evidence.items():
            part = self._parts[at]
            if why := self._refusal(at, each, board, vouched):
                self.distrust(at, number)
                yield f"{name}: {part.ref} {why}, so that was not learnt"
                continue
            pose = each.seen.pose if each.seen.odds < part.limit + _FAR_OVER else np.zeros(3)
            part.looks[number] = tuple(pose.round(2).tolist())
            _learn_marking(part, each)

    def distrust(self, index: int, look: int) -> None:
        cells = self.judge.surface.cells_of([self._parts[index].extent], 1)
        self._program.distrusted[look] |= cells

    def settle(self, numbers: range, vouched: bool) -> Iterator[str]:
        """Judges these looks by the others. Where good boards differ, limits rise a little."""
        self.refresh()
        program = self._program
        outvoted = not vouched and len(program.looks) >= _LEAST_TO_OUTVOTE
        raised = np.zeros_like(program.limits)
        for number in numbers if len(program.looks) > 1 else ():
            judgement = self.judge.judge(program.looks[number], without=number)
            odd = []
            for at, each in judgement.evidence.items():
                part = self._parts[at]
                if number not in part.looks:
                    continue
                if outvoted and each.seen.odds > PART_LIMIT + _FAR_OVER and len(part.looks) > 2:
                    del part.looks[number]
                    self.distrust(at, number)
                    odd.append(part.ref)
                else:
                    self._widen(part, each)
            far = (judgement.scores > _OUTVOTED_SCORE) & outvoted
            program.distrusted[number] |= cv2.dilate(far.astype(np.uint8), _AROUND) > 0
            nearly = (judgement.scores > _NEAR_SCORE) & ~far
            raised = np.maximum(raised, cv2.dilate(judgement.excess * nearly, _AROUND))
            if odd:
                yield (
                    f"{program.plan.looks[number]} is unlike the rest at {', '.join(odd)}. "
                    "That was not learnt"
                )
        program.limits = (program.limits + raised).clip(
            max=program.plan.surface_limit + _MOST_RAISED_CELL
        )

    def make_room(self) -> None:
        """The oldest look but the reference goes."""
        while len(self._program.looks) > self.most_looks:
            self._program.drop_look(1)

    def _refusal(self, index: int, evidence: Evidence, board: Picture, vouched: bool) -> str:
        part, call, reading = self._parts[index], evidence.call, evidence.reading
        if call.score <= 1:
            return ""
        if call.label == "missing" and self.judge.part_judge.seems_empty(index, Pyramid(board)):
            return "seems to be missing"
        if call.label == "reversed" and not self._program.plan.designed and not part.leans:
            part.polarised = False  # It was only a guess.
            part.caught.pop("reversed", None)
        elif reading and reading.text and part.marking:
            if reading.turned and part.polarised:
                return "is reversed"
            if reading.text not in part.marking.texts and reading.sure:
                return call.detail if part.marking.named and not vouched else ""
        return ""

    def _widen(self, part: Part, evidence: Evidence) -> None:
        seen, most = evidence.seen, PART_LIMIT + _MOST_RAISED
        part.limit = max(part.limit, min(seen.odds + _ROOM, most))
        part.reversed_limit = max(part.reversed_limit, min(seen.reversed_odds + _ROOM, most + 2))
        usual = np.multiply(usual_limits(part, self._program.plan), _MOST_PLAY)
        moved = np.minimum((math.hypot(*evidence.pose[:2]), abs(evidence.pose[2])), usual)
        part.play = tuple(np.maximum(part.play, moved).round(2).tolist())


def _learn_marking(part: Part, evidence: Evidence) -> None:
    reading = evidence.reading
    if not (part.marking and reading) or reading.text in part.marking.texts:
        return
    if part.marking.named:
        part.marking.texts.append(reading.text if reading.sure else "")
    elif reading.sure:  # It differs between good boards, so it is a lot code.
        part.marking = None
        part.caught.pop("marking", None)
