"""Lays the designs of simulated products on their photos."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from linelens.sdk import LinelensError
from linelens_plugins.assembly_detect.design import lay_design, read_design
from linelens_plugins.assembly_detect.design.anchors import read_anchors
from linelens_sim.scenes import smt

HEADINGS = "Ref,Val,Package,PosX,PosY,Rot,Side\n"


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """Its largest IC is left off. It lies at an odd angle."""
    rng, folder = np.random.default_rng(2), tmp_path_factory.mktemp("design")
    product = smt.make_product(rng, 40, 28)
    fitted = [part for part in product.parts if part.fit]
    absent = max((part for part in fitted if part.ref[0] == "U"), key=lambda part: min(part.size))
    unit = smt.build(product, rng, [smt.Fault("missing", absent.ref)])
    shot = smt.photograph(unit, rng, smt.Light.random(rng), 14, angle=237, tilt=0.04)
    smt.write_kicad(product, folder / "a.kicad_pcb")
    smt.write_positions(product, folder / "a.csv")
    spots = np.array([[(part.x, part.y) for part in fitted]])
    pixels = cv2.perspectiveTransform(spots, shot.homography)[0]
    centres = {part.ref: pixel for part, pixel in zip(fitted, pixels, strict=True)}
    return SimpleNamespace(
        folder=folder, fitted=fitted, picture=shot.picture, centres=centres, absent=absent.ref
    )


def share_in_place(laying, centres):
    laid = [each for each in laying.parts if each.part.ref in centres]
    misses = [np.hypot(*(each.body.centre - centres[each.part.ref])) / 14 for each in laid]
    return np.mean(np.array(misses) < 0.4)


def as_bottom(board, sign):
    """The same parts, listed as on the bottom: seen through the board, or with x negated."""
    rows = (
        f"{part.ref},1,{part.footprint},{sign * part.x},{-part.y},{180 + part.angle},bottom\n"
        for part in board.fitted
    )
    (path := board.folder / "b.csv").write_text(HEADINGS + "".join(rows))
    return path


def test_a_design_is_laid_unaided_and_the_absent_part_is_named(board):
    laying = lay_design(read_design(board.folder / "a.kicad_pcb"), board.picture)
    assert (laying.side, laying.px_per_mm) == ("top", pytest.approx(14, rel=0.03))
    assert share_in_place(laying, board.centres) > 0.9
    assert [(each.part.ref, each.state) for each in laying.disagreements] == [
        (board.absent, "absent")
    ]
    assert cv2.contourArea(np.float32(laying.outline)) == pytest.approx(40 * 28 * 14**2, rel=0.06)


@pytest.mark.parametrize("sign", [-1, 1])
def test_the_bottom_is_laid_whether_or_not_x_is_negated(board, sign):
    laying = lay_design(read_design(as_bottom(board, sign)), board.picture)
    assert laying.side == "bottom" and share_in_place(laying, board.centres) > 0.9


def test_the_wrong_side_is_named(board):
    with pytest.raises(LinelensError, match=r"shows the top side, not the bottom.*anchors"):
        design = read_design(board.folder / "a.kicad_pcb")
        lay_design(replace(design, side="bottom"), board.picture)


@pytest.mark.slow
def test_a_mirror_image_is_refused(board):
    with pytest.raises(LinelensError, match=r"a.csv does not fit the photo.*anchors"):
        lay_design(read_design(board.folder / "a.csv"), board.picture[:, ::-1].copy())


@pytest.mark.parametrize("shape", [(1, 1, 3), (40, 900), (90, 120, 3)])
def test_an_empty_picture_is_refused(board, shape):
    with pytest.raises(LinelensError, match="does not fit the photo"):
        lay_design(read_design(board.folder / "a.csv"), np.full(shape, 90, np.uint8))


def test_a_symmetric_board_needs_anchors(tmp_path):
    half = [(3, 1), (8, 6), (12, -4), (5, -7), (14, 3), (1, 8), (9, -1), (13, 8)]
    spots = [*half, *((-x, -y) for x, y in half)]
    picture = np.full((400, 600, 3), (20, 110, 50), np.uint8)
    for x, y in spots:
        picture[191 - 14 * y : 210 - 14 * y, 279 + 14 * x : 322 + 14 * x] = 210
        picture[191 - 14 * y : 210 - 14 * y, 291 + 14 * x : 310 + 14 * x] = 25
    rows = (f"R{n},1k,0805,{x},{y},0,top\n" for n, (x, y) in enumerate(spots))
    (tmp_path / "a.csv").write_text(HEADINGS + "".join(rows))
    design = read_design(tmp_path / "a.csv")
    with pytest.raises(LinelensError, match="more than one way"):
        lay_design(design, picture)
    laying = lay_design(design, picture, "R4:108,246 r12:490,155")
    assert laying.parts[0].body.centre == pytest.approx((258, 214), abs=2)


@pytest.mark.parametrize(
    "anchors",
    [
        "U1:812,455 J1:510.5,520",
        "U1=812,455; J1=510.5,520",
        "U1: (812, 455), J1: (510.5, 520)",
        "U1@812x455,J1@510.5x520",
        "U1 x=812 y=455\nJ1 at 510.5px 520px",
        '{"U1": [812, 455], "J1": [510.5, 520]}',
        {"U1": (812, 455), "J1": {"x": 510.5, "y": 520}},
        ["U1:812,455", "J1:510.5,520"],
    ],
)
def test_anchors_are_read_as_people_type_them(anchors):
    assert read_anchors(anchors) == {"U1": (812, 455), "J1": (510.5, 520)}


def test_wrong_anchors_are_refused(board):
    design = read_design(board.folder / "a.csv")
    chips = sorted(
        (ref for ref in board.centres if ref[0] in "RC"), key=lambda ref: board.centres[ref][0]
    )
    (a, b, c), at = (chips[0], chips[-1], chips[len(chips) // 2]), board.centres
    for anchors, message in [
        ("U1:1,2", "two or more"),
        ("U1:1,2 J1:7", "cannot read"),
        ({a: at[a], "Z9": at[b]}, "no part 'Z9'"),
        ({a: at[a], b: (9000, 5)}, "outside the photo"),
        ({a: at[b], b: at[a]}, "does not fit the photo"),
        ({a: at[a], b: at[c], c: at[b]}, "do not lie to each other"),
    ]:
        with pytest.raises(LinelensError, match=message):
            lay_design(design, board.picture, anchors)
