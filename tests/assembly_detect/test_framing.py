import cv2
import numpy as np
import pytest

from linelens_plugins.assembly_detect.training.framing import learn_framing

WIDTH, HEIGHT = 512, 384
GREEN, GREY = (30, 120, 60), (70, 70, 75)


def photo(rng, middle, degrees=0, board=(220, 130), ground=GREY):
    """A board whose two boxed parts are both near its left end, and their boxes."""
    picture = np.full((HEIGHT, WIDTH, 3), ground, np.uint8)
    cv2.fillConvexPoly(picture, cv2.boxPoints((middle, board, degrees)).astype(np.int32), GREEN)
    places = complex(*middle) + np.array([-80 - 30j, -50 + 30j]) * np.exp(1j * np.radians(degrees))
    boxes = np.array([(at.real - 12, at.imag - 12, at.real + 12, at.imag + 12) for at in places])
    for left, top, right, bottom in boxes.astype(int):
        picture[top:bottom, left:right] = 220, 200, 60
    lit = picture * rng.uniform(0.8, 1.1) + rng.normal(0, 3, picture.shape)
    return lit.clip(0, 255).astype(np.uint8), boxes


@pytest.fixture(scope="module")
def framing():
    rng = np.random.default_rng(0)
    poses = [(tuple(rng.uniform(160, 220, 2)), rng.uniform(0, 360)) for _ in range(16)]
    return learn_framing([photo(rng, *pose) for pose in poses])


@pytest.mark.parametrize(
    ("degrees", "near", "out"),
    [
        (0, (390, 190), (490, 190)),
        (90, (250, 262), (250, 360)),
        (180, (122, 190), (20, 190)),
        (300, (250, 140), (250, 40)),
    ],
)
def test_a_board_runs_out_though_its_parts_are_in_view(framing, degrees, near, out):
    rng = np.random.default_rng(1)
    assert framing.cuts(*photo(rng, near, degrees), 1) == (False, False)
    assert framing.cuts(*photo(rng, out, degrees), 1)[0]


def test_a_board_that_is_half_hidden_is_too_small_unless_the_zoom_explains_it(framing):
    picture, boxes = photo(np.random.default_rng(1), (250, 190))
    picture[:, 250:] = 0
    assert framing.cuts(picture, boxes, 1) == (False, True)
    assert framing.cuts(picture, boxes, 1.5) == (False, False)


@pytest.mark.parametrize("scene", [{"board": (2000, 2000)}, {"ground": GREEN}])
def test_with_no_outline_the_parts_must_be_about_where_they_were(scene):
    rng = np.random.default_rng(0)
    framing = learn_framing([photo(rng, (250 + shift, 190), **scene) for shift in range(-8, 8, 2)])
    assert framing.palette is None
    assert framing.cuts(*photo(rng, (270, 180), **scene), 1) == (False, False)
    for middle in ((490, 190), (130, 190), (250, 60), (250, 330)):
        assert framing.cuts(*photo(rng, middle, **scene), 1)[0]
