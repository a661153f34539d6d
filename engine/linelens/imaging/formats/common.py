"""What the formats share."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens.base.errors import LinelensError

Pixels = NDArray[np.uint8 | np.uint16]
"""Height × width × 3, RGB, at the depth that was sent."""
Data = bytes | memoryview

MAX_PIXELS = 150_000_000
DEPTHS = (8, 10, 12, 14, 16)

# Quarter turns and mirroring, by EXIF's orientation.
_TURNS = {2: (0, True), 3: (2, False), 4: (2, True), 5: (3, True)}
_TURNS |= {6: (3, False), 7: (1, True), 8: (1, False)}
_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


class Undecodable(LinelensError):
    reason = "undecodable"


class TooLarge(Undecodable):
    reason = "too-large"


class Stored(NamedTuple):
    pixels: Pixels
    bits: int = 8
    """How many of each value's bits are in use."""
    scale: float = 1
    """Pixels of the file, per pixel of `pixels`."""


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise TooLarge(f"{width}×{height} is more than {MAX_PIXELS:,} pixels")


def several_pictures(kind: str) -> Undecodable:
    return Undecodable(
        f"the {kind} file holds several pictures, and only one would be inspected; "
        "send each as a frame or a view of its own"
    )


def upright(pixels: Pixels, orientation: int) -> Pixels:
    quarter_turns, mirrored = _TURNS.get(orientation, (0, False))
    if quarter_turns:
        pixels = np.asarray(cv2.rotate(pixels, _ROTATIONS[quarter_turns]))
    return np.ascontiguousarray(cv2.flip(pixels, 1) if mirrored else pixels)


def decode_with_opencv(data: Data) -> Pixels:
    """It keeps 16 bits of colour, leaves alpha out, and applies EXIF."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise ValueError("its pixels cannot be read")
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, pixels))


def unused_low_bits(values: Pixels) -> int:
    """How many are zero in every value. A picture of one level says nothing of that."""
    used = int(np.bitwise_or.reduce(values, axis=None))
    return (used & -used).bit_length() - 1 if values.min() < values.max() else 0


def guess_bits(values: Pixels) -> int:
    """For 16-bit values of a depth that the file does not state.

    Cameras store 12 bits at the bottom, or any depth at the top. The brightest value cannot tell
    more than that, since it would brighten a dark picture.
    """
    return 12 if values.max() < 1 << 12 and unused_low_bits(values) < 4 else 16
