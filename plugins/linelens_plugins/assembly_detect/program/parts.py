"""Compares each part of a board with how it, and its twins, looked on good boards."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linelens.sdk import Picture, resize
from linelens_plugins.assembly_detect.boxes import Floats
from linelens_plugins.assembly_detect.program.comparing import (
    PART_CLASSES,
    PartNetwork,
    Pictures,
    Scores,
)
from linelens_plugins.assembly_detect.program.crops import (
    SIDE,
    Pyramid,
    body_masks,
    crop,
    crop_steps,
    moved_by,
    pose_from,
)
from linelens_plugins.assembly_detect.program.faces import face, turned_odds
from linelens_plugins.assembly_detect.program.model import Part

_CLEARLY_UNDER, _GONE = -2.5, 5.0
_PLAINLY_UPRIGHT = -3.0
_FOUND = -1.5
"""A part that was called is excused, or taken to have moved, only by odds as low as these."""
_FOLLOWINGS, _MORE_LOOKS = 3, 4
_MOST_TWIN_LOOKS = 96
_QUARTER_TURN = np.array([0, 0, 90.0])
_PRIORS = np.array([name == "missing" for name in PART_CLASSES[2:]], np.float32)
"""On a line, a missing part is commoner among the faults than it was in training."""
_LARGE_STEP = 2.5
"""From this many pixels for each of a crop, one of those is much of a limit."""
_COARSE = SIDE // 4


@dataclass
class Seen:
    """One part on one board."""

    fault: str
    """The likeliest of its faults, other than being reversed."""
    odds: float
    reversed_odds: float
    """Against lying as taught. Only a polarised part is held to it."""
    pose: Floats
    source: tuple[int, int]
    """The part and the look that it was most like."""
    unaided_odds: float | None = None
    """That it is reversed, before its face was looked at."""

    def excess(self, part: Part) -> float:
        """By how much its log odds of a fault lie over the part's limits."""
        turned = self.reversed_odds - part.reversed_limit if part.polarised else -np.inf
        return max(self.odds - part.limit, turned)

    def reconsider(self, other: "Seen", part: Part) -> None:
        """Only a look that plainly fits excuses a part: among many, one always nearly does."""
        if other.odds < min(self.odds, _FOUND):
            if self.odds > part.limit:  # Otherwise the first look has measured it.
                self.pose = other.pose
            self.odds, self.source = other.odds, other.source
        if other.odds < 0 and other.reversed_odds < min(self.reversed_odds, _PLAINLY_UPRIGHT):
            if part.polarised and self.reversed_odds > _CLEARLY_UNDER:
                self.source = other.source
            self.reversed_odds = other.reversed_odds


class _Look(NamedTuple):
    source: tuple[int, int]
    picture: Picture
    coarse: Scores


class PartJudge:
    def __init__(self, parts: Sequence[Part], looks: Sequence[Picture], model: PartNetwork) -> None:
        self._parts, self._network = parts, model
        self._masks = body_masks([part.body for part in parts])
        self._own: list[dict[int, _Look]] = [{} for _ in parts]
        self._twins: dict[str, list[_Look]] = defaultdict(list)
        for number, board in enumerate(map(Pyramid, looks)):
            for index, part in enumerate(parts):
                if number in part.looks:
                    picture = crop(board, moved_by(part.body, part.looks[number]))
                    look = _Look((index, number), picture, self._coarse(index, picture))
                    self._own[index][number] = look
                    self._twins[part.twins] += [look] if part.twins else []
        first = Pyramid(looks[0])
        self._faces = [face(first, part.body) if part.polarised else None for part in parts]
        for group in self._twins.values():
            group[:] = group[:: -(-len(group) // _MOST_TWIN_LOOKS) or 1]

    def judge(
        self, board: Pyramid, everyone: Sequence[int], likest: int = 0, without: int | None = None
    ) -> dict[int, Seen]:
        """Most parts need one look. The others are followed to where they lie, and get more."""
        parts = self._parts
        own = {at: self._own_looks(at, without) for at in everyone}
        # The first photo alone says which way round a part lies, unless another plainly fits.
        first = {
            at: next((it for it in each if it.source[1] == likest), each[0])
            if not parts[at].polarised
            else each[0]
            for at, each in own.items()
        }
        crops = {at: crop(board, parts[at].body) for at in everyone}
        answers = self._compare(
            everyone, [*first.values()], [*crops.values()], np.zeros((len(first), 3))
        )
        seen = dict(zip(everyone, answers, strict=True))

        cut_at = {at: np.zeros(3) for at in everyone}
        moving = everyone
        for _ in range(_FOLLOWINGS):  # The network understates a large shift or turn.
            moving = [at for at in moving if _worth_following(seen[at], parts[at], cut_at[at])]
            again = {at: crop(board, moved_by(parts[at].body, seen[at].pose)) for at in moving}
            looks = [first[at] for at in moving]
            closer = self._compare(
                moving, looks, [*again.values()], [seen[at].pose for at in moving]
            )
            better = {
                at: each
                for at, each in zip(moving, closer, strict=True)
                if each.odds < (parts[at].limit if seen[at].odds < parts[at].limit else _FOUND)
            }
            for at, each in better.items():
                cut_at[at], crops[at], seen[at] = seen[at].pose, again[at], each
            moving = [*better]

        trials = [
            (at, look)
            for at in everyone
            if seen[at].excess(parts[at]) > _CLEARLY_UNDER
            for look in self._others(at, own[at], crops[at], seen[at], without)
        ]
        indexes, looks = [at for at, _ in trials], [look for _, look in trials]
        pictures, poses = [crops[at] for at in indexes], [cut_at[at] for at in indexes]
        for at, each in zip(indexes, self._compare(indexes, looks, pictures, poses), strict=True):
            seen[at].reconsider(each, parts[at])
        self._try_quarter_turns(board, seen, first)
        for at, each in seen.items():
            if (good := self._faces[at]) is not None and each.odds < _GONE:
                more = turned_odds(good, board, moved_by(parts[at].body, each.pose))
                each.unaided_odds = each.reversed_odds
                # The network is sure of the old way round when it sees no mark at all.
                each.reversed_odds = max(each.reversed_odds, -2 if more > 2 else -99) + more
        return seen

    def _try_quarter_turns(
        self, board: Pyramid, seen: dict[int, Seen], looks: dict[int, _Look]
    ) -> None:
        """The network cannot measure so large a turn, but it knows the part once that is undone."""
        doubtful = [
            at
            for at, each in seen.items()
            if self._parts[at].fitted
            and each.odds > -1
            and each.fault not in ("tombstone", "missing")
        ]
        crops = [crop(board, moved_by(self._parts[at].body, _QUARTER_TURN)) for at in doubtful]
        poses = [_QUARTER_TURN] * len(doubtful)
        turned = self._compare(doubtful, [looks[at] for at in doubtful], crops, poses)
        for at, each in zip(doubtful, turned, strict=True):
            if each.odds < min(seen[at].odds + _CLEARLY_UNDER, -1) and abs(each.pose[2]) > 50:
                seen[at] = each

    def seems_empty(self, index: int, board: Pyramid) -> bool:
        """Whether the taught part would count as an extra one, were `board` the good one."""
        picture = crop(board, self._parts[index].body)
        look, taught = (
            _Look((index, -1), picture, np.zeros(0, np.float32)),
            self._own_looks(index)[0],
        )
        (seen,) = self._compare([index], [look], [taught.picture], np.zeros((1, 3)))
        return seen.fault == "extra" and seen.odds > 0

    def _own_looks(self, index: int, without: int | None = None) -> list[_Look]:
        own = self._own[index]
        return [look for number, look in own.items() if number != without] or [*own.values()]

    def _others(
        self, index: int, own: list[_Look], picture: Picture, seen: Seen, without: int | None
    ) -> list[_Look]:
        twins = self._twins.get(self._parts[index].twins, [])
        looks = own + [it for it in twins if it.source[0] != index and it.source[1] != without]
        looks = [each for each in looks if each.source != seen.source]
        return self._nearest(index, looks, picture, _MORE_LOOKS)

    def _nearest(self, index: int, looks: list[_Look], picture: Picture, most: int) -> list[_Look]:
        if len(looks) <= most:
            return looks
        coarse, known = self._coarse(index, picture), np.array([each.coarse for each in looks])
        gaps = abs(known - coarse).sum((1, 2, 3))
        if not self._parts[index].polarised:
            gaps = np.minimum(gaps, abs(known - coarse[::-1, ::-1]).sum((1, 2, 3)))
        return [looks[at] for at in np.argsort(gaps)[:most]]

    def _coarse(self, index: int, picture: Picture) -> Scores:
        weights = 0.15 + self._masks[index, 2::4, 2::4, None]
        return np.asarray(np.sqrt(resize(picture, _COARSE, _COARSE), dtype=np.float32) * weights)

    def _compare(
        self,
        indexes: Sequence[int],
        looks: Sequence[_Look],
        crops: Sequence[Picture],
        cut_at: Sequence[Floats] | Floats,
    ) -> list[Seen]:
        if not looks:
            return []
        good: Pictures = np.stack([each.picture for each in looks])
        bodies = [self._parts[at].body for at in indexes]
        logits, poses = self._network.compare(
            good, np.stack(crops), bodies, self._masks[[*indexes]]
        )
        odds = np.logaddexp.reduce(logits[:, 2:], axis=1) - np.logaddexp(*logits[:, :2].T)
        faults = 2 + (logits[:, 2:] + _PRIORS).argmax(1)
        turned = logits[:, 1] - logits[:, 0]
        return [
            Seen(
                PART_CLASSES[faults[row]],
                float(odds[row]),
                float(turned[row]),
                pose_from(body, moved_by(moved_by(body, cut_at[row]), poses[row]))
                if any(cut_at[row])
                else poses[row],
                looks[row].source,
            )
            for row, body in enumerate(bodies)
        ]


def _worth_following(seen: Seen, part: Part, cut_at: Floats) -> bool:
    along, across, turn = abs(seen.pose - cut_at).tolist()
    steps = crop_steps(part.body)
    closely = seen.excess(part) > _CLEARLY_UNDER or cut_at.any() or max(steps) > _LARGE_STEP
    enough = 1 if closely else 2.5
    return seen.odds < _GONE and (max(along / steps[0], across / steps[1]) > enough or turn > 3)
