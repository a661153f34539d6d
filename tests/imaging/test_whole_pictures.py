"""A picture is decoded rightly and wholly, or refused."""

import io
import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from linelens.imaging.pictures import Undecodable, decode_file, decode_full_depth

_rng = np.random.default_rng(0)
_smooth = cv2.resize(_rng.integers(9, 246, (6, 8, 3), np.uint8), (400, 300))
PICTURE = (_smooth + _rng.integers(-9, 10, _smooth.shape)).astype(np.uint8)
GREY = PICTURE[..., 0]
FINE = _rng.integers(0, 256, PICTURE.shape, np.uint16)


def deep(bits):
    """As a camera of that depth would give `PICTURE`."""
    return (PICTURE.astype(np.uint16) << 8 | FINE) >> 16 - bits


def tiff(*pages, **options):
    with tifffile.TiffWriter(file := io.BytesIO(), **options.pop("file", {})) as writer:
        for page in pages:
            writer.write(page, metadata=None, **options)
    return file.getvalue()


def saved(kind, *more, mode="RGB", **options):
    others = {"save_all": True, "append_images": list(map(Image.fromarray, more))} if more else {}
    Image.fromarray(PICTURE).convert(mode).save(file := io.BytesIO(), kind, **options, **others)
    return file.getvalue()


def up_to(value, count=3):
    return {"extratags": [("MaxSampleValue", "H", count, (value,) * count)]}


def png(values):
    return cv2.imencode(".png", values[..., ::-1])[1].tobytes()


def with_significant_bits(data, bits):
    chunk = b"sBIT" + bytes([bits] * 3)
    return data[:33] + b"\0\0\0\3" + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:]


def with_preview():
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        writer.write(PICTURE[::8, ::8], subfiletype=1)
        writer.write(PICTURE)
    return file.getvalue()


def without_its_second_page():
    data = tiff(PICTURE, PICTURE)
    return data[: tifffile.TiffFile(io.BytesIO(data)).pages[1].offset]


def without_a_tile():
    return tiff(iter([GREY[:16, :16], None]), shape=(16, 32), dtype="u1", tile=(16, 16))


ALPHA = {"extrasamples": ["unassalpha"], "planarconfig": "contig"}
DIFFERENCES = {"compression": "lzw", "predictor": True}
PLANAR = {"planarconfig": "separate", "photometric": "rgb"}
CLEAR = np.dstack([PICTURE, 0 * GREY])
RIGHT = {
    "planar": (lambda: tiff(np.moveaxis(PICTURE, 2, 0), **PLANAR), PICTURE),
    "planar-16": (lambda: tiff(np.moveaxis(deep(16), 2, 0), compression="lzw", **PLANAR), PICTURE),
    "tiled": (lambda: tiff(deep(16), tile=(64, 64), **DIFFERENCES), PICTURE),
    "big-endian": (lambda: tiff(deep(16), file={"byteorder": ">", "bigtiff": True}), PICTURE),
    "big-endian-lzw": (lambda: tiff(deep(16), file={"byteorder": ">"}, **DIFFERENCES), PICTURE),
    "white-is-zero": (lambda: tiff(~GREY, photometric="miniswhite"), GREY),
    "white-is-zero-16": (lambda: tiff(~deep(16)[..., 0], photometric="miniswhite"), GREY),
    "one-bit": (lambda: tiff(GREY > 99, photometric="minisblack"), (GREY > 99) * 255),
    "alpha-0": (lambda: tiff(CLEAR, **ALPHA), PICTURE),
    "grey-alpha-0": (lambda: tiff(CLEAR[..., ::3], **ALPHA), GREY),
    "alpha-0-png": (lambda: cv2.imencode(".png", CLEAR)[1].tobytes(), PICTURE[..., ::-1]),
    "alpha-0-bmp": (lambda: cv2.imencode(".bmp", CLEAR)[1].tobytes(), PICTURE[..., ::-1]),
    "10-bits": (lambda: tiff(deep(10), **up_to(1023)), PICTURE),
    "14-bits": (lambda: tiff(deep(14)[..., 0], **up_to(16383, 1)), GREY),
    "dark-14-bits": (lambda: tiff(deep(14) >> 3, **up_to(16383)), PICTURE >> 3),
    "brightest-as-maximum": (lambda: tiff(deep(9) + 1, **up_to(512)), (deep(9) + 1) >> 4),
    "packed-12-bits": (lambda: tiff(deep(12)[..., 0], bitspersample=12), GREY),
    "dark-12-at-the-top": (lambda: tiff(deep(12) >> 4 << 4), PICTURE >> 4),
    "dark-10-at-the-top": (lambda: tiff(deep(10) >> 2 << 6), PICTURE >> 2),
    "dark-12-at-the-top-png": (lambda: png(deep(12) >> 5 << 4), PICTURE >> 5),
    "sbit-png": (lambda: with_significant_bits(png(deep(8) << 4), 12), PICTURE >> 4),
    "preview": (with_preview, PICTURE),
}  # fmt: skip


@pytest.mark.parametrize("name", RIGHT)
def test_the_pixels_are_right(name):
    make, wanted = RIGHT[name]
    picture = decode_file(make()).picture
    assert (picture.shape, picture.dtype) == (PICTURE.shape, np.uint8)
    assert (picture == np.atleast_3d(wanted)).all()


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("1", "group4"), ("P", "packbits"), ("YCbCr", "jpeg"), ("L", "jpeg"), ("CMYK", "tiff_lzw")],
)
def test_libtiffs_files_are_read_as_it_reads_them(mode, compression):
    data = saved("TIFF", mode=mode, compression=compression)
    wanted = np.asarray(Image.open(io.BytesIO(data)).convert("RGB"), int)
    assert np.abs(decode_file(data).picture - wanted).mean() < 1


def test_light_is_measured_at_the_depth_that_was_sent():
    data = tiff(1023 - deep(10)[..., 0], photometric="miniswhite", **up_to(1023, 1))
    assert (decode_full_depth(data, None, None, None) == deep(10)[..., :1]).all()


@pytest.mark.parametrize(
    "make",
    [
        *(lambda kind=kind: saved(kind, ~PICTURE) for kind in ("TIFF", "PNG", "WEBP", "MPO")),
        *(lambda kind=kind: saved(kind) * 2 for kind in ("JPEG", "PNG", "WEBP", "BMP")),
        lambda: tiff(PICTURE, PICTURE[::2, ::2]),
        lambda: tiff(np.stack([GREY] * 2), volumetric=True, tile=(16, 16, 16)),
    ],
)
def test_no_picture_of_several_goes_unseen(make):
    with pytest.raises(Undecodable, match="several pictures"):
        decode_file(make())


def test_a_phones_preview_is_no_second_picture():
    assert decode_file(saved("MPO", PICTURE[::4, ::4])).picture.shape == PICTURE.shape


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (without_its_second_page, "further page"),
        (lambda: tiff(PICTURE, photometric="minisblack", planarconfig="contig"), "3 channels"),
        (lambda: tiff(GREY.astype(np.float32)), "float32"),
        (lambda: tiff(GREY.astype(np.int16)), "int16"),
        (lambda: tiff(GREY, photometric="cfa"), "CFA"),
        (without_a_tile, "missing"),
        (lambda: saved("JPEG", progressive=True).rpartition(b"\xff\xda")[0] + b"\xff\xd9", "scans"),
    ],
)  # fmt: skip
def test_what_cannot_be_read_whole_is_refused_with_the_cause(make, message):
    with pytest.raises(Undecodable, match=message):
        decode_file(make())


COMPRESSED = [("TIFF", {"compression": each}) for each in ("tiff_lzw", "tiff_adobe_deflate")]
COMPRESSED += [("TIFF", {"compression": each}) for each in ("packbits", "jpeg")]
COMPRESSED += [("PNG", {}), ("WEBP", {"quality": 95}), ("WEBP", {"lossless": True, "method": 0})]
COMPRESSED += [("JPEG", {"quality": 95}), ("JPEG", {"quality": 95, "progressive": True})]
COMPRESSED += [("JPEG", {"quality": 95, "optimize": True})]


@pytest.mark.parametrize(("kind", "options"), COMPRESSED, ids=str)
def test_a_file_with_a_hole_of_zeros_is_refused(kind, options):
    data = saved(kind, **options)
    for size in (1024, len(data) // 10):
        for start in range(len(data) // 5, len(data) * 4 // 5, len(data) // 17):
            with pytest.raises(Undecodable):
                decode_file(data[:start] + bytes(size) + data[start + size :])


@pytest.mark.parametrize(("kind", "options"), COMPRESSED, ids=str)
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_picture_is_no_hole(kind, options, level):
    Image.new("RGB", (1000, 800), (level,) * 3).save(file := io.BytesIO(), kind, **options)
    assert np.abs(decode_file(file.getvalue()).picture[::50].astype(int) - level).max() <= 2


SMALL_TIFFS = [tiff(PICTURE[:20, :20], compression=each) for each in (None, "lzw", "zlib", "jpeg")]


@given(st.sampled_from(SMALL_TIFFS), st.integers(0, 400), st.binary(min_size=1, max_size=4))
def test_a_damaged_tiff_gives_a_picture_or_is_undecodable(data, place, junk):
    try:
        picture = decode_file(data[:place] + junk + data[place + len(junk) :]).picture
    except Undecodable:
        return
    assert (picture.dtype, picture.shape[2]) == (np.uint8, 3) and picture.size
