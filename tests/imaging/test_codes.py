import cv2
import numpy as np
import pytest
import zxingcpp

from linelens.sdk import read_codes, read_picture
from linelens_sim.scenes.barcodes import KINDS, STYLES, put_code
from linelens_sim.scenes.optics import photograph
from support.equipment import clutter

BOARD = clutter(1, 900, 700)


def shot(*code, spoil=lambda picture: None, seed=0):
    picture, rng = BOARD.copy(), np.random.default_rng(seed)
    put_code(picture, "SN123456", (450, 350), *code, rng=rng)
    spoil(picture)
    return photograph(picture, rng)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_and_style_is_read_at_any_angle_with_its_place(kind, style):
    for seed, (module, degrees) in enumerate([(4, 37), (5.5, 200)]):
        (code,) = [
            it for it in read_codes(shot(module, kind, style, degrees, seed=seed)) if it.text
        ]
        assert (code.text, code.format) == ("SN123456", kind)
        assert code.centre == pytest.approx((450, 350), abs=8)


@pytest.mark.parametrize("module", [2.5, 30])
def test_very_small_and_very_large_modules_are_read(module):
    picture = BOARD.copy()
    put_code(picture, "SN1", (450, 350), module, turn_deg=20)
    assert [each.text for each in read_codes(picture)] == ["SN1"]


@pytest.mark.parametrize(
    ("kind", "text"),
    [("Code39", "SN-77"), ("ITF", "12345678"), ("EAN13", "4006381333931"), ("Aztec", "SN1"),
     ("PDF417", "SN1")],
)  # fmt: skip
def test_other_formats_are_read(kind, text):
    code = zxingcpp.create_barcode(text, zxingcpp.BarcodeFormat[kind])
    label, picture = np.pad(code.to_image(scale=4), 20, constant_values=255), BOARD.copy()
    picture[200 : 200 + label.shape[0], 100 : 100 + label.shape[1]] = label[..., None]
    assert [each.text for each in read_codes(picture)] == [text]


@pytest.mark.parametrize("kind", KINDS)
def test_a_spoilt_code_is_told_from_none(kind):
    radius = {"DataMatrix": 24, "QRCode": 46, "Code128": 58}[kind]

    def blot(picture):
        cv2.circle(picture, (450, 350), radius, (220, 220, 220), -1)

    assert {each.text for each in read_codes(shot(6, kind, spoil=blot))} == {None}


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (33, 33), (700, 900)])
def test_a_picture_with_no_code_gives_none(shape):
    assert read_codes(cv2.resize(BOARD, shape[::-1])) == []


def test_only_codes_within_the_boxes_count():
    picture = shot(5)
    assert [each.text for each in read_codes(picture, [(420, 320, 60, 60)])] == ["SN123456"]
    assert read_codes(picture, [(500, 300, 300, 300), (2000, 0, 9, 9)]) == []


def test_the_codes_on_real_chips_are_read(shared_data):
    picture = read_picture(shared_data / "boards-with-cad/butterstick-r1.0a/top.jpg")
    assert [each.format for each in read_codes(picture) if each.text] == ["DataMatrix"] * 2
