"""Plants each fault at each part, and holds the program to catching it.

What the first photo alone catches is the program's coverage. No further look and no raised limit
may cost any of it: the limit comes down again, or the look is not learnt for that part.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from linelens.sdk import Picture
from linelens_plugins.assembly_detect.placements.geometry import Box
from linelens_plugins.assembly_detect.program.comparing import Scores
from linelens_plugins.assembly_detect.program.judging import BoardJudge, Evidence, Networks
from linelens_plugins.assembly_detect.program.model import Mask, Part, Program
from linelens_plugins.assembly_detect.program.planting import PART_FAULTS, Planter
from linelens_plugins.assembly_detect.program.surface import score_of
from linelens_plugins.assembly_detect.settings import AssemblySettings

_ROOM = 1.0
"""Log odds by which a planted fault must clear its limit."""
_LOWEST_LIMIT, _CLEARLY = -0.5, 1.3
_ROUNDS, _LEAST_FACE = 5, 36
_BLOB_CELLS, _BLOB_PITCH = 2, 7


class Prover:
    def __init__(self, program: Program, networks: Networks) -> None:
        self._program, self._networks, self._parts = program, networks, program.plan.parts
        self.planter = Planter(program.looks[0], program.mask, program.plan, program.bare)

    def find_coverage(self) -> None:
        """While the program has its first look alone, and no twins."""
        for part in self._parts:
            part.caught = {}
        for at, fault, evidence in self._trials(range(len(self._parts))):
            self._parts[at].caught[fault] = _catches(self._parts[at], fault, evidence, True)
        for part in self._parts:
            part.caught |= {"marking": True} if part.marking else {}

    def keep_coverage(self) -> list[tuple[int, int]]:
        """Gives each part and look that had to be dropped."""
        dropped, suspects = [], set(range(len(self._parts)))
        for remaining in reversed(range(_ROUNDS)):
            culprits = {
                (at, evidence.seen.source)
                for at, fault, evidence in self._trials(sorted(suspects))
                if self._parts[at].caught[fault] and not _catches(self._parts[at], fault, evidence)
            }
            suspects = set()
            for at, (source, look) in culprits:
                part = self._parts[at]
                if source == at and look == 0 and part.play == (0, 0) and len(part.looks) == 1:
                    continue
                suspects.add(at)
                if source != at or not remaining:
                    part.twins = ""
                if source == at or not remaining:
                    lost = [it for it in part.looks if it and (it == look or not remaining)]
                    part.play = part.play if lost and remaining else (0, 0)
                    part.looks = {it: pose for it, pose in part.looks.items() if it not in lost}
                    dropped += [(at, each) for each in lost]
            if not suspects:
                break
        return dropped

    def prove_surface(self) -> float:
        """Bridges at the parts, and blobs all over. Gives the share of the blobs that are seen."""
        judge = self._judge()
        bridged = [part for part in self._parts if self.planter.possible(part, "bridge")]
        bridges = [box for part in bridged if (box := self.planter.bridge_at(part))]
        board = self.planter.planted(bridged, "bridge")
        for part, box, caught in zip(
            bridged, bridges, self._lower_limits(judge, board, bridges), strict=True
        ):
            if part.caught.setdefault("bridge", caught) and not caught:  # A later look hides it.
                self._program.distrusted[1:] |= judge.surface.cells_of([box], 2)
                self._program.limits[judge.surface.cells_of([box], 2)] = (
                    self._program.plan.surface_limit
                )
        cell = judge.surface.cell
        free = judge.surface.watched & ~judge.surface.cells_of([it.body for it in self._parts], 0.5)
        grid = np.zeros_like(free)
        grid[_BLOB_PITCH // 2 :: _BLOB_PITCH, _BLOB_PITCH // 2 :: _BLOB_PITCH] = True
        middles = judge.surface.to_reference(np.argwhere(free & grid)[:, ::-1] + 0.5).tolist()
        blobs = [Box(tuple(it), _BLOB_CELLS * cell, 0.8 * _BLOB_CELLS * cell, 30) for it in middles]
        seen = self._lower_limits(judge, self.planter.blemished(blobs), blobs, _BLOB_PITCH / 2)
        return sum(seen) / len(seen) if seen else 1

    def _lower_limits(
        self, judge: BoardJudge, board: Picture, places: Sequence[Box], reach: float = 2
    ) -> list[bool]:
        """Only what good boards have raised comes down: a planted fault is no real one."""
        if not places:
            return []
        surface, limits = judge.surface, self._program.limits
        reduced = surface.reduced(board)
        unlikeness = surface.unlikeness(reduced)
        first = surface.first_look(reduced, int(unlikeness.sum((1, 2)).argmin()))
        odds: Scores = surface.second_looks(first, reduced, unlikeness, limits, thorough=True)[0]
        base, seen = self._program.plan.surface_limit, []
        for place in places:
            on_it: Mask = surface.cells_of([place], 2)
            seen.append(bool(score_of(odds[on_it] - base) > 1))
            while (
                seen[-1]
                and score_of((odds - limits)[on_it]) < _CLEARLY
                and limits[on_it].max() > base
            ):
                near = surface.cells_of([place], reach)
                limits[near] = (limits[near] - 0.5).clip(base)
        return seen

    def _trials(self, indexes: Sequence[int]) -> Iterator[tuple[int, str, Evidence]]:
        """Every other part at a time, so that most neighbours stay as they were."""
        judge = self._judge()
        for fault in PART_FAULTS:
            possible = [at for at, it in enumerate(self._parts) if self.planter.possible(it, fault)]
            for some in (possible[::2], possible[1::2]):
                if wanted := sorted(set(some).intersection(indexes)):
                    board = self.planter.planted([self._parts[at] for at in some], fault)
                    for at, evidence in judge.judge_parts(board, wanted).items():
                        yield at, fault, evidence

    def _judge(self) -> BoardJudge:
        return BoardJudge(self._program, self._networks, AssemblySettings())


def _catches(part: Part, fault: str, evidence: Evidence, clearly: bool = False) -> bool:
    """It lowers the part's limit if that is what it takes.

    Coverage counts what is caught `clearly`, so that chance cannot cost it.
    """
    called, seen = evidence.call.score > (_CLEARLY if clearly else 1), evidence.seen
    if fault in ("shifted", "rotated") or (evidence.reading and called):
        return called
    # On a small part, the face may tell only that its glints were turned with it.
    small = min(part.body.length, part.body.width) < _LEAST_FACE
    if clearly and fault == "reversed" and small and (seen.unaided_odds or 0) < _LOWEST_LIMIT:
        return False
    turned = fault == "reversed" and seen.odds < part.limit + _ROOM
    odds = seen.reversed_odds if turned else seen.odds
    if odds < _LOWEST_LIMIT + _ROOM * (1.5 if clearly else 0.3):
        return called
    limit = max(odds - _ROOM, _LOWEST_LIMIT)
    if turned:
        part.reversed_limit = min(part.reversed_limit, limit)
    else:
        part.limit = min(part.limit, limit)
    return True
