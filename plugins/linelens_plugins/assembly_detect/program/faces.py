"""Tells which way round a part lies by its top alone: a faint dimple, a bar, the lie of its print.

The part network sees a whole part in 31 pixels, and may miss those.
"""

import cv2
import numpy as np

from linelens_plugins.assembly_detect.placements.geometry import Box
from linelens_plugins.assembly_detect.program.comparing import Scores
from linelens_plugins.assembly_detect.program.crops import Pyramid, window

_LEAST_SIDE, _MOST_SIDE, _PLAY = 11, 56, 3
_INNER = 0.8
"""The rim is left out: its light and shade stay as they are when the part is turned."""
_LEAST_LIKENESS, _ODDS_A_LIKENESS, _ODDS = 0.4, 16, (-1.5, 8)


def face(board: Pyramid, body: Box, margin: int = 0) -> Scores | None:
    short, long = sorted((body.length, body.width))
    step = max(1, _INNER * long / _MOST_SIDE)
    if _INNER * short / step < _LEAST_SIDE:
        return None
    columns, rows = (round(_INNER * it / step) + 2 * margin for it in (body.length, body.width))
    cut = board.cut(window(body, (step, step), (columns, rows)), (columns, rows))
    grey = np.log(cv2.cvtColor(cut, cv2.COLOR_RGB2GRAY) + np.float32(20))
    detail = cv2.GaussianBlur(grey, (5, 5), 0.9) - cv2.blur(grey, (13, 13))
    # A lead that reaches into the box is far brighter than any mark.
    usual = np.partition(abs(detail), middle := detail.size // 2, None)[middle]
    return np.asarray(np.tanh(detail / (3 * usual + 0.01)), np.float32)


def turned_odds(good: Scores, board: Pyramid, body: Box) -> float:
    """What the face adds to the log odds that the part is reversed."""
    seen = face(board, body, _PLAY)
    assert seen is not None
    same, turned = (
        float(cv2.matchTemplate(seen, each, cv2.TM_CCOEFF_NORMED).max())
        for each in (good, cv2.flip(good, -1))
    )
    if max(same, turned) < _LEAST_LIKENESS:
        return 0
    return min(max(_ODDS_A_LIKENESS * (turned - same), _ODDS[0]), _ODDS[1])
