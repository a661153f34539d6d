"""A frame's view as a file that a browser can show. The page draws the findings over it."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from linelens.inspection.jobs import Payload

if TYPE_CHECKING:
    from linelens.imaging.grid import Grid
    from linelens.imaging.pictures import Picture

_JPEG_START, _JPEG_END = b"\xff\xd8\xff", b"\xff\xd9"
_SMALL_FILE_BYTES = 400_000
_WHOLE_FROM_PIXELS = 4096
_SHARP_PIXELS = 300_000
"""Up to so many are sent with no loss, since each will be seen enlarged."""
_HEAT_MAP_PIXELS = 600


class Shown(NamedTuple):
    data: bytes | memoryview
    media_type: str
    scale: float = 1
    """Pixels of the frame as sent, per pixel of this."""
    levels: tuple[float, float] | None = None
    """The readings at the two ends of a heat map's colours."""


def show(payload: Payload, is_grid: bool, longest_side: int) -> Shown | None:
    """None if it cannot be decoded. The usual camera's JPEG needs no decoding, nor OpenCV."""
    data = payload.data
    is_jpeg = not payload.encoding and data[:3] == _JPEG_START and data[-2:] == _JPEG_END
    if (
        is_jpeg
        and not is_grid
        and (len(data) <= _SMALL_FILE_BYTES or longest_side >= _WHOLE_FROM_PIXELS)
    ):
        return Shown(data, "image/jpeg")

    from linelens.data.grids import decode_grid
    from linelens.imaging.pictures import Undecodable

    try:
        if is_grid:
            return _heat_map(decode_grid(*payload))
        found = payload.decoded(longest_side // 2)
    except Undecodable:
        return None
    return encoded(found.picture, found.scale, longest_side)


def encoded(picture: Picture, scale: float, longest_side: int) -> Shown:
    import cv2
    import numpy as np

    from linelens.imaging.pictures import encode_picture

    height, width = picture.shape[:2]
    if (step := -(-max(height, width) // longest_side)) > 1:
        size = max(width // step, 1), max(height // step, 1)
        picture = np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)
        scale *= width / size[0]
    if picture.size <= 3 * _SHARP_PIXELS:
        return Shown(encode_picture(picture, ".png"), "image/png", scale)
    return Shown(encode_picture(picture), "image/jpeg", scale)


def _heat_map(grid: Grid) -> Shown:
    """With +x to the right, and +y up."""
    import cv2
    import numpy as np

    values = grid.values
    if grid.x is not None:
        values = values[:, np.argsort(grid.x)]
    if grid.y is not None:
        values = values[np.argsort(-grid.y)]
    low, high = float(values.min()), float(values.max())
    levels = ((values - low) * (255 / (high - low or 1))).astype(np.uint8)
    colours = np.ascontiguousarray(
        cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)[..., ::-1], np.uint8
    )
    return encoded(colours, 1, _HEAT_MAP_PIXELS)._replace(levels=(low, high))
