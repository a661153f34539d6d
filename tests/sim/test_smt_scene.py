import csv

import cv2
import numpy as np
import pytest
from numpy.random import default_rng

from linelens_sim.scenes import smt


def line(seed, side=24):
    rng = default_rng(seed)
    return smt.make_product(rng, side, side), smt.Light.random(rng)


def pixel(rendering, x, y):
    column, row = cv2.perspectiveTransform(np.array([[[x, y]]]), rendering.homography)[0, 0]
    return round(row), round(column)


def test_a_seed_gives_the_same_picture_and_another_unit_differs():
    def picture(unit_seed):
        product, light = line(0)
        return smt.render(smt.build(product, default_rng(unit_seed)), 10, light).picture

    assert np.array_equal(picture(1), picture(1))
    assert not np.array_equal(picture(1), picture(2))


@pytest.mark.parametrize("kind", smt.FAULTS)
def test_a_fault_shows_where_its_map_says(kind):
    for seed in range(20):
        product, light = line(seed)
        able = [part for part in product.parts if kind in smt.possible(product, part)]
        if able or kind in smt.SURFACE_FAULTS:
            break
    fault = smt.random_fault(product, able[0] if able else None, default_rng(0), kind)
    good, bad = (
        smt.render(smt.build(product, default_rng(1), faults), 16, light)
        for faults in ([], [fault])
    )
    assert not good.faults.any()
    assert set(np.unique(bad.faults)) == {0, 1 + smt.FAULTS.index(kind)}
    change = cv2.absdiff(good.picture, bad.picture).max(axis=2)
    assert change[bad.faults > 0].max() > 30
    assert np.median(change[bad.faults == 0]) == 0


def test_a_photograph_has_each_body_where_its_homography_says():
    product, light = smt.make_product(default_rng(2), 40, 30, parts=50), line(2)[1]
    unit = smt.build(product, default_rng(0))
    photo = smt.photograph(unit, default_rng(0), light, 14, angle=125, tilt=0.05)
    chips = [(n, p) for n, p in enumerate(unit.parts, 1) if p.part.footprint.endswith("Metric")]
    assert len(chips) > 10
    for number, placed in chips:
        assert photo.bodies[pixel(photo, placed.x, placed.y)] == number * placed.part.fit
    assert photo.assembly[photo.bodies > 0].all()
    assert not photo.assembly[0].any()


def test_a_product_has_as_many_parts_as_asked():
    product = smt.make_product(default_rng(0), 120, 90, parts=500)
    assert len({part.ref for part in product.parts}) == 500


def test_simulate_writes_photos_with_their_design_and_faults(cli, tmp_path):
    folder = tmp_path / "set"
    cli("simulate", "smt", "--out", folder, "--count", 2, "--bad", 0.5)
    rows = list(csv.DictReader((folder / "labels.csv").read_text().splitlines()))
    assert [(row["file"].split("/")[0], row["fault"] in smt.FAULTS) for row in rows] == [
        ("bad", True),
        ("good", False),
    ]
    positions = list(csv.DictReader((folder / "board-s0-pos.csv").read_text().splitlines()))
    board = (folder / "board-s0.kicad_pcb").read_text()
    assert len(positions) > 20
    assert all(f'reference "{row["Ref"]}"' in board for row in positions)
