import io
import struct
import zlib
from unittest.mock import patch

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from linelens.imaging import quality, strips
from linelens.imaging.pictures import TooLarge, Undecodable, decode_file, decode_raw

FORMATS = ["JPEG", "PNG", "BMP", "TIFF", "WEBP"]
_coarse = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
PICTURE = cv2.resize(_coarse, (128, 96), interpolation=cv2.INTER_CUBIC)


def saved(kind, picture=PICTURE, mode="RGB", **options):
    file = io.BytesIO()
    Image.fromarray(picture).convert(mode).save(file, kind, quality=95, **options)
    return file.getvalue()


def difference(one, other):
    assert one.shape == other.shape
    return np.abs(one.astype(int) - other).mean()


@pytest.mark.parametrize(
    ("kind", "mode"),
    [(kind, "RGB") for kind in FORMATS]
    + [("JPEG", "L"), ("JPEG", "CMYK"), ("PNG", "L"), ("PNG", "P"), ("PNG", "RGBA")]
    + [("PNG", "LA"), ("TIFF", "RGBA"), ("TIFF", "CMYK"), ("BMP", "P")],
)
def test_every_kind_of_file_gives_rgb(kind, mode):
    data = saved(kind, mode=mode) if kind != "TIFF" else saved(kind, mode=mode, compression="jpeg")
    wanted = np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))
    assert difference(decode_file(data).picture, wanted) < 2


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("share", [0.01, 0.5, 0.95])
def test_a_file_cut_short_is_undecodable(kind, share):
    data = saved(kind) if kind != "TIFF" else cv2.imencode(".tif", PICTURE)[1].tobytes()
    with pytest.raises(Undecodable):
        decode_file(data[: int(len(data) * share)])


@pytest.mark.parametrize("progressive", [False, True])
def test_half_a_jpeg_is_undecodable_even_with_an_end_marker(progressive):
    data = saved("JPEG", progressive=progressive)
    for filler in (b"", bytes(len(data) * 4)):
        with pytest.raises(Undecodable):
            decode_file(data[: len(data) // 2] + filler + b"\xff\xd9")


def test_a_cameras_padding_is_no_damage_and_hides_none():
    data = saved("JPEG")
    padded = data.replace(b"\xff\xda", b"\0\0\xff\xda", 1)
    for harmless in (padded, data + bytes(4000), data[:-2] + bytes(3000) + data[-2:]):
        assert difference(decode_file(harmless).picture, decode_file(data).picture) == 0
    for ending in (b"", b"\xff\xd9"):
        with pytest.raises(Undecodable):
            decode_file(padded[: len(padded) // 2] + ending)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = saved(kind, exif=exif, **({"compression": "jpeg"} if kind == "TIFF" else {}))
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    assert difference(decode_file(data).picture, upright) < 2


@pytest.mark.parametrize(("factor", "dimming"), [(4, 1), (16, 1), (64, 1), (256, 8), (257, 8)])
def test_deep_data_in_a_16_bit_file_gives_the_8_bit_picture(factor, dimming):
    picture = PICTURE // dimming
    _, data = cv2.imencode(".png", picture[..., ::-1].astype(np.uint16) * factor)
    assert difference(decode_file(data.tobytes()).picture, picture) == 0


def test_a_dark_deep_picture_stays_dark():
    noise = np.random.default_rng(1).integers(100, 200, (32, 32), np.uint16)
    assert decode_raw(noise.tobytes(), "mono16", 32, 32).picture.max() == 0
    assert decode_file(cv2.imencode(".png", noise)[1].tobytes()).picture.max() == 12


def test_12_bit_data_with_all_its_levels():
    fine = np.random.default_rng(1).integers(0, 16, PICTURE.shape[:2], np.uint16)
    deep = PICTURE[..., 0].astype(np.uint16) * 16 + fine
    from_file = decode_file(cv2.imencode(".png", deep)[1].tobytes())
    for decoded in (from_file, decode_raw(deep.tobytes(), "Mono12", 128, 96)):
        assert difference(decoded.picture[..., 1], PICTURE[..., 0]) == 0


@pytest.mark.parametrize("pattern", ["RGGB", "GRBG", "GBRG", "BGGR"])
def test_bayer_names_are_genicams(pattern):
    colour = {"R": 200, "G": 100, "B": 20}
    mosaic = np.tile(np.array([colour[each] for each in pattern], np.uint8).reshape(2, 2), (4, 4))
    decoded = decode_raw(mosaic.tobytes(), f"Bayer{pattern[:2]}8", 8, 8)
    assert decoded.picture[4, 4].tolist() == [200, 100, 20]


def test_bgr_is_turned_to_rgb():
    assert decode_raw(b"\1\2\3", "BGR8", 1, 1).picture.tolist() == [[[3, 2, 1]]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((b"\0", "mono88", 1, 1), "did you mean 'mono8'"),
        ((b"\0", "mono8", None, 1), "`width` and `height`"),
        ((b"\0", "rgb8", 1, 1), "is 3 bytes, but 1 came"),
        ((b"\xff\xff", "mono12", 1, 1), "more than 12 bits"),
    ],
)
def test_bad_raw_pixels_name_the_cause(arguments, message):
    with pytest.raises(Undecodable, match=message):
        decode_raw(*arguments)


@pytest.mark.parametrize("side", [13_000, 100_000])
def test_a_small_file_that_claims_a_huge_picture_is_too_large(side):
    data = saved("PNG")
    chunk = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(TooLarge):
        decode_file(data[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:])


def test_a_jpeg_is_decoded_no_smaller_than_is_enough():
    decoded = decode_file(saved("JPEG"), enough_pixels=20)
    assert (decoded.picture.shape, decoded.scale) == ((24, 32, 3), 4)
    assert decode_file(saved("JPEG"), enough_pixels=49).scale == 1


@given(st.sampled_from(["JPEG", "PNG", "BMP", "WEBP"]), st.integers(0, 700), st.binary(max_size=4))
def test_a_damaged_file_gives_a_picture_or_is_undecodable(kind, place, junk):
    data = saved(kind)
    try:
        picture = decode_file(data[:place] + junk + data[place + len(junk) :]).picture
    except Undecodable:
        return
    assert (picture.dtype, picture.shape[2]) == (np.uint8, 3)


def in_small_strips():
    return patch.multiple(strips, LARGE_PIXELS=0, _STRIP_PIXELS=300, _STRIPS_AT_A_TIME=2)


@given(
    st.sampled_from(["mono", "rgb", "bgr", "bgra", "bayerrg", "bayergb", "bayergr", "bayerbg"]),
    st.sampled_from([8, 12]),
    st.tuples(*[st.builds(int.__mul__, st.integers(3, 12), st.sampled_from([1, 2, 8]))] * 2),
    st.sampled_from([None, 3, 10, 30]),
)
def test_raw_pixels_are_reduced_as_the_whole_picture_would_be(family, bits, size, enough):
    channels = 1 if family == "mono" or "bayer" in family else len(family)
    levels = np.random.default_rng(0).integers(0, 2**bits, size[0] * size[1] * channels)
    frame = levels.astype("u1" if bits == 8 else "<u2").tobytes(), f"{family}{bits}", *size
    expected = decode_raw(*frame).picture
    with in_small_strips():
        decoded = decode_raw(*frame, enough)
    assert decoded.picture.shape == (size[1] / decoded.scale, size[0] / decoded.scale, 3)
    assert decoded.scale == 1 or min(decoded.picture.shape[:2]) >= enough
    assert (decoded.picture == quality.resize(expected, *decoded.picture.shape[1::-1])).all()


def test_a_large_raw_frame_is_reduced_no_further_than_is_enough():
    scales = [
        decode_raw(bytes(640 * 480), "bayerrg8", 640, 480, it).scale for it in (120, 121, 241)
    ]
    assert scales == [4, 2, 1]


@given(st.integers(1, 140), st.integers(1, 100))
def test_resizing_in_strips_changes_no_pixel(width, height):
    whole = quality.resize(PICTURE, width, height), quality.halve(PICTURE, height)
    with in_small_strips(), patch.object(quality, "LARGE_PIXELS", 0):
        assert np.array_equal(quality.resize(PICTURE, width, height), whole[0])
        assert np.array_equal(quality.halve(PICTURE, height), whole[1])


@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "P"])
@pytest.mark.parametrize("top_down", [False, True])
def test_a_bmp_with_padded_rows_gives_the_pixels_that_opencv_reads(mode, top_down):
    data = bytearray(saved("BMP", PICTURE[:95, :127], mode))
    if top_down:
        struct.pack_into("<i", data, 22, -95)
    expected = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]
    with in_small_strips():
        assert np.array_equal(decode_file(memoryview(data)).picture, expected)
