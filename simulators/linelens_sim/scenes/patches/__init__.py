"""The scene for defect-verify: a spot that an AOI machine has flagged, under two lightings."""

from collections.abc import Sequence

import cv2
import numpy as np

from linelens.sdk import Picture, Shot
from linelens_sim.scenes.optics import photograph
from linelens_sim.scenes.patches.board import Board
from linelens_sim.scenes.patches.defects import PSEUDO, TRUE
from linelens_sim.scenes.patches.layout import SIDE, Plane

GOOD = "good"

_OFF_CENTRE = 36
_APART = (62, 100)
_OUT_OF_REGISTER = 3
_SECOND_MARK_SHARE = 0.25


class PatchScene:
    """Bad frames hold a true defect, some beside a false call. Others hold no true one."""

    name = "defect-verify"
    bad_share = 0.5

    def render(self, index: int, rng: np.random.Generator, bad: bool) -> Shot:
        labels = list(TRUE) if bad else [*PSEUDO, GOOD]
        label = labels[index % len(labels)]
        kinds = [] if label == GOOD else [label]
        if kinds and rng.random() < _SECOND_MARK_SHARE:
            kinds.append(str(rng.choice([label, *PSEUDO])) if bad else label)
        # The machine may have flagged the dust, with the defect off to one side.
        return render_patch(rng.permutation(kinds).tolist(), rng)


def render_patch(
    kinds: Sequence[str], rng: np.random.Generator, layout: Plane | None = None
) -> Shot:
    """The first kind lies near the middle and the others around it. `truth` has their boxes."""
    board = Board(rng, layout)
    middle = SIDE / 2 + rng.uniform(-_OFF_CENTRE, _OFF_CENTRE, 2)
    bearing = float(np.arctan2(*(SIDE / 2 - middle)) + rng.uniform(-1.5, 1.5))
    marks = []
    for number, kind in enumerate(kinds):
        angle = bearing + 2 * np.pi * number / max(len(kinds) - 1, 1)
        away = np.array([np.sin(angle), np.cos(angle)]) * rng.uniform(*_APART) * (number > 0)
        cover = (TRUE | PSEUDO)[kind](board, board.take_edge(middle + away), rng)
        marks.append({"label": kind, "box": cv2.boundingRect((cover > 0.3).astype(np.uint8))})
    views = board.light(rng)
    views["side"] = shifted(views["side"], rng.uniform(-_OUT_OF_REGISTER, _OUT_OF_REGISTER, 2))
    photos = {name: photograph(view, rng) for name, view in views.items()}
    true = [kind for kind in kinds if kind in TRUE]
    return Shot(photos, [*true, *kinds, GOOD][0], {}, good=not true, truth={"marks": marks})


def shifted(picture: Picture, offset: np.ndarray) -> Picture:
    move = np.column_stack([np.eye(2), offset])
    moved = cv2.warpAffine(picture, move, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(moved, np.uint8)
