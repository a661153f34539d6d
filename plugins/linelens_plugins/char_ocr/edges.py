"""Whether an edge of the picture may have cut a line short."""

from collections.abc import Sequence

import numpy as np

from linelens_plugins.char_ocr.geometry import Grey, Line, cut

# All in capital heights.
_LEAST_ROOM = 0.5  # The next character of a line would have begun by then.
_BOX_SLACK = 0.1
_OVERHANG, _LEAST_BLANK = 0.8, 0.12
_LONGER, _INK = 1.5, 0.4


def is_cut_off(grey: Grey, line: Line, others: Sequence[Line]) -> bool:
    """`others` are the lines that were read with it."""
    inner = Line(line.x, line.y, max(line.width - line.height, 1), line.height, line.angle)
    if _to_edges(grey, inner.corners()).min() < -_BOX_SLACK * line.height:  # At its top or bottom.
        return True
    return any(
        _room(grey, way) < _LEAST_ROOM and not _ends_with_its_marking(grey, way, others)
        for way in (line, line.turned())
    )


def _to_edges(grey: Grey, points: np.ndarray) -> np.ndarray:
    return np.concatenate([points, grey.shape[::-1] - points], 1)


def _room(grey: Grey, line: Line) -> float:
    """How far the line could run on before an edge cuts it."""
    closing = np.concatenate([-line.axes[0], line.axes[0]])
    ahead = closing > 0.3
    return float(
        (_to_edges(grey, line.corners()[1:3])[:, ahead] / closing[ahead]).min() / line.height
    )


def _ends_with_its_marking(grey: Grey, line: Line, others: Sequence[Line]) -> bool:
    """In a tight crop, a short line may end near the edge, where a long and whole one does."""
    for other in others:
        along, down = line.offset_of(other)
        if (
            other.width > _LONGER * line.width
            and abs(down) < 4 * line.height
            and abs(line.axes[0] @ other.axes[0]) > 0.98
            and abs(line.width / 2 - along - other.width / 2) < _OVERHANG * line.height
            and not is_cut_off(grey, other, ())
        ):
            return _is_blank_at_the_edge(grey, line)
    return False


def _is_blank_at_the_edge(grey: Grey, line: Line) -> bool:
    end = line.width / 2 + _room(grey, line) * line.height
    x, y = line.centre + line.axes[0] * (end - _LEAST_BLANK * line.height / 2)
    rim = Line(x, y, _LEAST_BLANK * line.height, line.height, line.angle)
    text, edge = cut(grey, line, 0, 1, (128, 24)), cut(grey, rim, 0, 1, (4, 24))
    ground = np.median(text)
    return bool(abs(edge - ground).max() < _INK * np.percentile(abs(text - ground), 98))
