"""JPEG, through libjpeg-turbo in its strict mode: it would otherwise fill what is missing."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

import numpy as np
import simplejpeg
from PIL import ExifTags, Image

from linelens.imaging.formats.common import (
    Data,
    Pixels,
    Stored,
    check_size,
    several_pictures,
    upright,
)

START, _END = b"\xff\xd8\xff", b"\xff\xd9"
# Many USB cameras leave a few bytes of padding before a marker. Many bytes mean damage.
_HARMLESS_WARNING = re.compile(
    r"\b\d{1,2} extraneous bytes|unknown JFIF revision|Invalid SOS parameters"
)
_EXTRAS, _HEAD_BYTES = re.compile(rb"\xff[\xe1-\xef]"), 700
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
_MORE_THAN_ONE_SCAN = re.compile(rb"\xff(?:\xc2|\xd8\xff)")
"""Where a progressive picture, or a further one, may start."""
_NEXT_PICTURE = re.compile(rb"\0*+(?=\xff\xd8\xff)")
_GAIN_MAP = re.compile(rb"hdrgm|HDRGainMap|iso:ts:21496")
_PROGRESSIVE, _HUFFMAN_TABLES, _END_OF_IMAGE, _SCAN = 0xC2, 0xC4, 0xD9, 0xDA
_HOLE = bytes(256)
_MOST_SEGMENTS = 10_000
_FILL_GREY = 128


def decode(data: Data, enough: int | None) -> Stored:
    stored = _decode_first(data, enough)
    if _MORE_THAN_ONE_SCAN.search(whole := bytes(data), 2):
        _check_structure(whole)
    if _HOLE in whole:
        _check_for_holes(whole)
    return stored


def _decode_first(data: Data, enough: int | None) -> Stored:
    head = bytes(data[:_HEAD_BYTES])
    # With no EXIF it needs no Pillow, which takes longer than decoding a small picture does.
    if b"\xff\xda" in head and not _EXTRAS.search(head):
        with suppress(ValueError):  # Anything amiss gets the closer look below.
            height, width, *_ = simplejpeg.decode_jpeg_header(data)
            check_size(width, height)
            pixels = _decode_strictly(data, width, height, enough)
            return Stored(pixels, scale=width / pixels.shape[1])
    opened = Image.open(io.BytesIO(data), formats=["JPEG"])
    check_size(width := opened.width, height := opened.height)
    try:
        pixels = _decode_strictly(data, width, height, enough)
    except ValueError as warning:
        # Hardware encoders pad with zeros. Without them, a file that is whole still decodes.
        body = bytes(data).rstrip(b"\0").removesuffix(_END)
        if body.endswith(bytes(16)):
            return _decode_first(body.rstrip(b"\0") + bytes(4) + _END, enough)
        if not _HARMLESS_WARNING.search(str(warning)):
            raise
        reduction = _reduction(width, height, enough)
        opened.draft("RGB", (width // reduction, height // reduction))
        pixels = np.asarray(opened.convert("RGB"))
        if (pixels[-1, -8:] == _FILL_GREY).all():  # The first warning hides any later one.
            raise ValueError("its lower part is missing") from None
    scale = width / pixels.shape[1]
    if "exif" in opened.info:
        pixels = upright(pixels, opened.getexif().get(ExifTags.Base.Orientation, 1))
    return Stored(pixels, scale=scale)


def _reduction(width: int, height: int, enough: int | None) -> int:
    return next((n for n in (8, 4, 2) if min(width, height) // n >= enough), 1) if enough else 1


def _decode_strictly(data: Data, width: int, height: int, enough: int | None) -> Pixels:
    scale = _reduction(width, height, enough)
    pixels: Pixels = simplejpeg.decode_jpeg(
        data, strict=True, min_width=-(-width // scale), min_height=-(-height // scale)
    )
    return pixels


def _check_structure(data: Data) -> None:
    """libjpeg says nothing of scans that never come, nor of a second picture behind the first."""
    coarse: set[tuple[int, int]] = set()
    for marker, at in _segments(data):
        if marker == _PROGRESSIVE:
            components = data[at + 8 : at + 8 + 3 * data[at + 7] : 3]
            coarse = {(each, number) for each in components for number in range(64)}
        elif marker == _SCAN and coarse:
            end = at + 3 + 2 * data[at + 2]
            first, last, precision = data[end : end + 3]
            if precision & 0xF == 0:
                numbers = range(first, min(last, 63) + 1)
                coarse -= {(each, n) for each in data[at + 3 : end : 2] for n in numbers}
        elif marker == _END_OF_IMAGE and (gap := _NEXT_PICTURE.match(data, at)):
            _check_is_preview(data, data[gap.end() :])
    if coarse:
        raise ValueError("its finer scans are missing")


def _check_for_holes(data: bytes) -> None:
    """Zeros are valid codes, and decoding can fall into step again behind them.

    Only a flat area gives so many, and only where the code 0 ends a block or blocks have no detail.
    """
    ends_block: dict[int, bool] = {}
    progressive = False
    for (marker, at), (_, until) in pairwise(_segments(data)):
        progressive |= marker == _PROGRESSIVE
        end = at + int.from_bytes(data[at : at + 2])
        if marker == _HUFFMAN_TABLES:
            at += 2
            while at < end:
                if data[at] >> 4:  # For the detail, not for the blocks' means.
                    ends_block[data[at] & 0xF] = data[at + 17] == 0
                at += 17 + sum(data[at + 1 : at + 17])
        elif marker == _SCAN:
            tables = [each & 0xF for each in data[at + 4 : end - 3 : 2]]
            may_be_flat = data[end - 2] == 0 if progressive else all(map(ends_block.get, tables))
            if not may_be_flat and _HOLE in data[end : until - 2].rstrip(b"\0\xff"):
                raise ValueError("a part of it is zeros")


def _check_is_preview(first: Data, second: Data) -> None:
    """Cameras and phones append a smaller copy, or a map for bright screens."""
    with suppress(ValueError):
        (height, width, *_), (other_height, other_width, *_) = (
            simplejpeg.decode_jpeg_header(each, strict=False) for each in (first, second)
        )
        if other_width * other_height >= width * height and not _GAIN_MAP.search(second[:4096]):
            raise several_pictures("JPEG")


def _segments(data: Data) -> Iterator[tuple[int, int]]:
    """Each marker of the first picture, and where its segment starts."""
    at = 2
    for _ in range(_MOST_SEGMENTS):
        if not (found := _MARKER.search(data, at)):
            return
        yield (marker := data[found.start() + 1]), (at := found.end())
        if marker == _END_OF_IMAGE:
            return
        at += int.from_bytes(data[at : at + 2])
    raise ValueError("it has too many segments")
