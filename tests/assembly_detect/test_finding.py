import cv2
import numpy as np
import pytest
from numpy.random import default_rng

from linelens_plugins.assembly_detect.program import finding
from linelens_plugins.assembly_detect.program.finding import find_assembly, find_parts
from linelens_sim.scenes import smt


def photographed(px_per_mm=20, angle=0, size=None, bare=False):
    product = smt.make_product(default_rng(9001), 44, 30, parts=35)
    gone = [smt.Fault("missing", part.ref, "reflowed") for part in product.parts if bare]
    unit = smt.build(product, default_rng(0), gone)
    light = smt.Light.random(default_rng(0))
    return unit, smt.photograph(unit, default_rng(0), light, px_per_mm, size, angle)


def numbers_under(parts, photo):
    return [photo.bodies[tuple(np.rint(part.body.centre[::-1]).astype(int))] for part in parts]


def sure(parts):
    return [part for part in parts if part.confidence > 0.8]


def test_the_kinds_are_those_that_it_was_trained_on():
    assert finding.KINDS == smt.KINDS


@pytest.mark.parametrize(("px_per_mm", "angle"), [(12, 0), (30, 33)])
def test_the_board_its_parts_and_the_scale_are_found(px_per_mm, angle):
    unit, photo = photographed(px_per_mm, angle)
    mask = find_assembly(photo.picture)
    assert mask[photo.assembly].all()
    assert not mask.all()
    found = find_parts(photo.picture, mask)
    numbers = numbers_under(found.parts, photo)
    fitted = {number for number, each in enumerate(unit.parts, 1) if each.package}
    assert len(fitted & set(numbers)) > 0.8 * len(fitted)
    assert len(sure(found.parts)) < 1.25 * len(fitted)
    assert found.px_per_mm == pytest.approx(px_per_mm, rel=0.25)
    assert (
        found.bodies[photo.bodies > 0].mean() > 0.7 > 0.1 > found.bodies[photo.bodies == 0].mean()
    )


def test_few_empty_places_are_surely_taken_for_parts():
    _, photo = photographed(bare=True)
    assert len(sure(find_parts(photo.picture).parts)) <= 3


def test_a_board_that_fills_the_picture_is_kept_whole():
    _, photo = photographed(size=(480, 360))
    assert find_assembly(photo.picture)[photo.assembly].all()


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (300, 400)])
def test_a_blank_picture_is_kept_whole_and_has_no_parts(shape):
    blank = np.full((*shape, 3), 128, np.uint8)
    assert find_assembly(blank).all()
    assert find_parts(blank).parts == ()


def test_only_parts_within_the_mask_are_given():
    _, photo = photographed()
    middle = photo.assembly.shape[1] // 2
    mask = cv2.circle(np.zeros(photo.assembly.shape, np.uint8), (middle, 400), 250, 1, -1) > 0
    parts = find_parts(photo.picture, mask).parts
    assert parts
    assert all(np.hypot(*np.subtract(part.body.centre, (middle, 400))) < 251 for part in parts)
    assert find_parts(photo.picture, np.zeros_like(mask)).parts == ()
