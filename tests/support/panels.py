"""Pictures of panels for the inspector `probe-panel`, with real codes on them."""

from itertools import count

import numpy as np

from linelens.sdk import encode_picture
from linelens_sim.scenes.barcodes import put_code

_STATES = ("pass", "fail", "review", "crossed")
_shots = count()


def panel(states="pass", codes=(), rail=()):
    """A board for each of the `states`, with its code if it has one, and `rail` codes below."""
    states = states.split()
    picture = np.full((350, 300 * len(states), 3), (24, 88, 52), np.uint8)
    for index, state in enumerate(states):
        picture[:16, 300 * index : 300 * index + 16] = 80 * _STATES.index(state)
    for index, text in enumerate(codes):
        if text:
            put_code(picture, text, (150 + 300 * index, 100), 4)
    for index, text in enumerate(rail):
        put_code(picture, text, (75 + 150 * index, 275), 4)
    picture[-1, :2, 0] = divmod(next(_shots), 256)  # No camera gives the same picture twice.
    return encode_picture(picture, ".png")
