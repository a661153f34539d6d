"""TIFF, through tifffile, which gives the samples as they are stored."""

import io
import logging
import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import cv2
import imagecodecs
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, SAMPLEFORMAT, TiffFile, TiffPage

from linelens.imaging.formats.common import (
    Data,
    Pixels,
    Stored,
    Undecodable,
    check_size,
    decode_with_opencv,
    guess_bits,
    several_pictures,
    upright,
)

_COLOURS = {PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.PALETTE: 1}
_COLOURS |= {PHOTOMETRIC.RGB: 3, PHOTOMETRIC.YCBCR: 3, PHOTOMETRIC.CIELAB: 3}
_COLOURS |= {PHOTOMETRIC.SEPARATED: 4}
_CHECKED_BY_CODEC = {COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE, COMPRESSION.ZSTD}
_FAX = {COMPRESSION.CCITTRLE, COMPRESSION.CCITTFAX3, COMPRESSION.CCITTFAX4}
_UNPACK: dict[int, Callable[..., Any]] = {
    COMPRESSION.LZW: imagecodecs.lzw_decode,
    COMPRESSION.PACKBITS: imagecodecs.packbits_decode,
}
_COMPRESSIONS = {COMPRESSION.NONE, COMPRESSION.JPEG, *_CHECKED_BY_CODEC, *_FAX, *_UNPACK}
_MOST_PAGES = 32
# Neither LZW nor a fax code repeats a zero so often.
_HOLE = bytes(64)

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # Damage is a verdict here.


def decode(data: Data) -> Stored:
    whole = bytes(data)
    try:
        with TiffFile(io.BytesIO(whole)) as file:
            page = _only_page(file, whole)
            _check_kind(page)
            _check_segments(page, whole)
            if page.photometric in (PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB):
                return Stored(decode_with_opencv(whole))
            pixels, bits = _to_rgb(page, _samples(page, whole))
            return Stored(upright(pixels, page.tags.valueof("Orientation", 1)), bits)
    except (Undecodable, MemoryError):
        raise
    except Exception as error:  # Damaged tags can trip tifffile and its codecs in any way.
        raise ValueError(str(error)) from None


def _only_page(file: TiffFile, data: bytes) -> TiffPage:
    """Previews and masks may stand beside it."""
    pages = [each.aspage() for each in islice(file.pages, _MOST_PAGES + 1)]
    page = max(pages, key=_area)
    check_size(page.imagewidth, page.imagelength)
    check_size(page.tilewidth, page.tilelength * page.tiledepth)  # A tile is unpacked whole.
    others = [it for it in pages if it is not page and not it.is_mask]
    previews = [it for it in others if it.is_reduced and _area(it) < _area(page)]
    if len(previews) < len(others) or len(pages) > _MOST_PAGES or page.imagedepth > 1:
        raise several_pictures("TIFF")
    if page.is_imagej and (file.imagej_metadata or {}).get("images", 1) > 1:
        raise several_pictures("TIFF")
    link = file.pages.next_page_offset or 0
    if any(data[link : link + file.tiff.offsetsize]):
        raise ValueError("a further page cannot be read")
    if page.is_reduced and page.subifds:
        raise Undecodable("the TIFF file's page is only the preview of a camera's raw picture")
    return page


def _area(page: TiffPage) -> int:
    return page.imagewidth * page.imagelength


def _check_kind(page: TiffPage) -> None:
    colours = _COLOURS.get(page.photometric, 0)  # type: ignore[call-overload]
    is_converted = page.photometric in (PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB)
    has_alpha = colours > 1 or EXTRASAMPLE.UNSPECIFIED not in page.extrasamples
    if page.sampleformat != SAMPLEFORMAT.UINT or page.bitspersample not in range(1, 17):
        raise Undecodable(f"{page.dtype} pixels are not supported; save 8 or 16 bits, unsigned")
    if not colours or (is_converted and page.bitspersample != 8):
        raise Undecodable(f"TIFF colours of kind {_name(page.photometric)} are not supported")
    if not colours <= page.samplesperpixel <= colours + has_alpha:
        raise Undecodable(
            f"the TIFF file has {page.samplesperpixel} channels of kind {_name(page.photometric)}; "
            "save it as grey or as RGB"
        )
    if page.compression not in _COMPRESSIONS:
        raise Undecodable(f"TIFF compression of kind {_name(page.compression)} is not supported")


def _name(value: int) -> str:
    return str(getattr(value, "name", value))


def _check_segments(page: TiffPage, data: bytes) -> None:
    """tifffile fills a strip or tile that is missing, and decodes zeros like anything else."""
    places = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    if len(places) < math.prod(page.chunked) and not page.is_contiguous:
        raise ValueError("a part of it is missing")
    if not all(start and size and start + size <= len(data) for start, size in places):
        raise ValueError("a part of it is missing")
    if page.compression == COMPRESSION.JPEG:
        for each in _segments(page, data):
            _check_jpeg(page.jpegtables[:-2] + each[2:] if page.jpegtables else each)
    if page.compression in {COMPRESSION.LZW, *_FAX} and any(
        _HOLE in each.rstrip(b"\0") for each in _segments(page, data)
    ):
        raise ValueError("a part of it is zeros")


def _segments(page: TiffPage, data: bytes) -> Iterator[bytes]:
    places = zip(page.dataoffsets, page.databytecounts, strict=True)
    return (data[start : start + size] for start, size in islice(places, math.prod(page.chunked)))


def _samples(page: TiffPage, data: bytes) -> NDArray[Any]:
    """LZW and PackBits have no checksum, but damage changes a length, which tifffile lets pass."""
    if page.compression in _UNPACK and page.fillorder == 1:
        parts = []
        for segment, sizes in zip(_segments(page, data), _unpacked_sizes(page), strict=False):
            part = _UNPACK[page.compression](segment, out=max(sizes) + 1)
            if len(part) not in sizes:
                raise ValueError("a part of it has the wrong length")
            parts.append(part[: min(sizes)])
        if not page.is_tiled and page.bitspersample in (8, 16) and page.predictor in (1, 2):
            # The usual kind, which is then not unpacked a second time.
            kind = f"u{page.bitspersample // 8}"
            samples = np.frombuffer(b"".join(parts), page.parent.byteorder + kind).astype(kind)
            samples = samples.reshape(page.shaped)
            return imagecodecs.delta_decode(samples, axis=-2) if page.predictor == 2 else samples
    return page.asarray(squeeze=False, maxworkers=1)


def _unpacked_sizes(page: TiffPage) -> Iterator[set[int]]:
    """The lengths that each segment may have. The last strip may be padded to a whole one."""
    side_by_side = page.shaped[-1]
    width, rows = page.tilewidth or page.imagewidth, page.tilelength or page.rowsperstrip
    row_bytes = -(-width * side_by_side * page.bitspersample // 8)
    while True:
        for top in range(0, 1 if page.is_tiled else page.imagelength, rows):
            left = rows if page.is_tiled else page.imagelength - top
            yield {rows * row_bytes, min(rows, left) * row_bytes}


def _check_jpeg(segment: bytes) -> None:
    height, width, colours, _ = simplejpeg.decode_jpeg_header(segment, strict=False)
    check_size(width, height)
    colourspace = "CMYK" if colours in ("CMYK", "YCCK") else "GRAY"
    simplejpeg.decode_jpeg(segment, colourspace, min_width=1, min_height=1, strict=True)


def _to_rgb(page: TiffPage, stored: NDArray[Any]) -> tuple[Pixels, int]:
    """Alpha is left out: machines often leave it at 0."""
    planes, _, height, width, side_by_side = stored.shape
    samples = np.moveaxis(stored[:, 0], 0, -1).reshape(height, width, planes * side_by_side)
    values = samples[..., : _COLOURS[PHOTOMETRIC(page.photometric)]]
    if page.photometric == PHOTOMETRIC.PALETTE:
        table = np.asarray(page.colormap).T
        return np.asarray(table >> 8 * (table.max() > 255), np.uint8)[values[..., 0] * 1], 8
    bits = page.bitspersample
    if bits < 8:
        values, bits = np.asarray(values, np.uint8) * np.uint8(255 // (2**bits - 1)), 8
    elif bits == 16:
        bits = _bits_in_use(page, values)
    white = 2**bits - 1
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        values = white - values
    elif page.photometric == PHOTOMETRIC.SEPARATED:
        light = white - values.astype(np.uint32)
        values = (light[..., :3] * light[..., 3:] // white).astype(values.dtype)
    if values.shape[2] == 1:
        values = cv2.cvtColor(np.ascontiguousarray(values), cv2.COLOR_GRAY2RGB)
    return values, bits


def _bits_in_use(page: TiffPage, values: Pixels) -> int:
    """Some writers give the brightest value as the maximum, so only a full scale is believed."""
    stated = int(np.max(page.tags.valueof("MaxSampleValue", 0)))
    if stated in (2**bits - 1 for bits in range(8, 16)) and values.max() <= stated:
        return stated.bit_length()
    is_light = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
    return guess_bits(values) if is_light else 16
