"""PNG, BMP and WebP. Pillow reads the header, and OpenCV the pixels of all but the plainest."""

import io

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from linelens.imaging.formats.common import (
    Data,
    Pixels,
    Stored,
    check_size,
    decode_with_opencv,
    guess_bits,
    several_pictures,
    unused_low_bits,
)
from linelens.imaging.strips import in_strips

_TWO_PNGS = b"IEND\xaeB`\x82\x89PNG\r\n"
# WebP has no checksum, and decodes zeros as gladly as anything else. No encoder writes so many.
_HOLE = bytes(512)
_NEARLY_WHITE = 192
_BMP_HEAD_BYTES = 2048
_BMP_LAYOUTS = {
    "L": (1, cv2.COLOR_GRAY2RGB),
    "BGR": (3, cv2.COLOR_BGR2RGB),
    "BGRX": (4, cv2.COLOR_BGRA2RGB),
    "BGRA": (4, cv2.COLOR_BGRA2RGB),
}


def decode(data: Data) -> Stored:
    if (plain := _plain_bmp(data)) is not None:
        return Stored(plain)
    whole = bytes(data)
    opened = Image.open(io.BytesIO(whole), formats=("PNG", "BMP", "WEBP"))
    check_size(*opened.size)
    kind = str(opened.format)
    if getattr(opened, "n_frames", 1) > 1 or _has_a_second_file(whole, kind):
        raise several_pictures(kind)
    if kind == "WEBP" and _HOLE in _webp_pixel_data(whole):
        raise ValueError("a part of it is zeros")
    pixels = decode_with_opencv(whole)
    return Stored(pixels, _png_bits(whole, pixels) if pixels.itemsize > 1 else 8)


def _plain_bmp(data: Data) -> Pixels | None:
    """One that is only rows of pixels, and ends with them, is read where it lies."""
    if data[:2] != b"BM" or len(data) < _BMP_HEAD_BYTES:
        return None
    try:
        opened = Image.open(io.BytesIO(data[:_BMP_HEAD_BYTES]), formats=["BMP"])
        codec, _, start, how = opened.tile[0]
    except OSError:
        return None
    if codec != "raw" or not isinstance(how, tuple) or how[0] not in _BMP_LAYOUTS:
        return None
    (width, height), (channels, conversion), stride = opened.size, _BMP_LAYOUTS[how[0]], how[1]
    check_size(width, height)
    if data[28] != 8 * channels or not 0 <= len(data) - start - height * stride < 4:
        return None
    stored = np.frombuffer(data, np.uint8, height * stride, start).reshape(height, stride)
    rows = stored[:: how[2], : width * channels].reshape(height, width, channels)

    def strip(top: int, bottom: int) -> NDArray[np.uint8]:
        return np.asarray(cv2.cvtColor(rows[top:bottom], conversion), np.uint8)

    return in_strips(strip, rows.shape, 1)


def _has_a_second_file(data: bytes, kind: str) -> bool:
    if kind == "PNG":
        return _TWO_PNGS in data
    if kind == "BMP":
        return data.startswith(data[:10], max(1, int.from_bytes(data[2:6], "little")))
    return data.startswith(b"RIFF", 8 + int.from_bytes(data[4:8], "little"))


def _webp_pixel_data(data: bytes) -> bytes:
    at = 12
    while at < len(data):
        end = at + 8 + int.from_bytes(data[at + 4 : at + 8], "little")
        if data[at : at + 4] in (b"VP8 ", b"VP8L"):
            return data[at + 8 : end]
        at = end + end % 2
    return b""


def _png_bits(data: bytes, pixels: Pixels) -> int:
    if b"sBIT" in data[: data.find(b"IDAT")]:  # Its values then stand at the top.
        return 16
    # Scripts make such a file of an 8-bit picture, by shifting it to 10, 12 or 14 bits.
    shift = unused_low_bits(pixels)
    if shift in (2, 4, 6) and _NEARLY_WHITE <= pixels.max() >> shift < 256:
        return 8 + shift
    return guess_bits(pixels)
