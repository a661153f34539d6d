"""The check against a design, with the detector's part played by exact sightings."""

from dataclasses import replace

import numpy as np
import pytest

from linelens_plugins.assembly_detect.boxes import about
from linelens_plugins.assembly_detect.checking.counts import check_counts
from linelens_plugins.assembly_detect.checking.design import DesignCheck
from linelens_plugins.assembly_detect.checking.naming import Naming
from linelens_plugins.assembly_detect.classes import PartClass
from linelens_plugins.assembly_detect.detection.detector import Detection
from linelens_plugins.assembly_detect.placements import Placement
from linelens_plugins.assembly_detect.reports import sum_up
from linelens_plugins.assembly_detect.settings import AssemblySettings

CAN = PartClass(name="can", values=["100uF"], turned=True)
RESISTOR = PartClass(name="resistor", polarised=False, turned=True)
FUSE = PartClass(name="fuse")
LOOSE = PartClass(name="loose", role="loose")
UNIT = 8 * np.exp(2.2j)
DESIGN = [
    Placement(ref=ref, x_mm=x, y_mm=y, rotation_deg=90, value="100 µF 16V" if "C" in ref else "1k")
    for ref, x, y in (
        ("C1", 0, 0),
        ("C2", 30, 4),
        ("C3", 9, 22),
        ("R1", 14, 8),
        ("R2", 28, 20),
        ("R3", -8, 12),
    )
]


def sighting(kind, x, y, degrees=90, confidence=0.99):
    place = complex(500, -500) + complex(x, y) * UNIT
    box = about(np.array([place.real, -place.imag]), np.full(2, 40.0))
    return Detection(kind, confidence, box, degrees + np.angle(UNIT, deg=True), 0.9)


def built(design=DESIGN):
    kinds = {"C": CAN, "R": RESISTOR}
    return {p.ref: sighting(kinds[p.ref[0]], p.x_mm, p.y_mm, p.rotation_deg) for p in design}


def check(seen, design=DESIGN, frame=(1000, 1000), **settings):
    chosen = AssemblySettings(**settings)
    found = [each for each in seen.values() if each]
    naming = Naming([CAN, RESISTOR, FUSE, LOOSE], chosen)
    return sum_up(*DesignCheck(found, np.array(frame), naming, chosen).run(design), "")


def faults(report):
    return [(f.ref, f.label, f.outcome) for f in report.findings if f.outcome in ("fail", "review")]


@pytest.mark.parametrize(
    ("ref", "seen", "fault"),
    [
        ("C2", sighting(CAN, 30.3, 4, 100), None),
        ("R1", sighting(RESISTOR, 14, 8, 270), None),
        ("C2", None, "missing"),
        ("C2", sighting(RESISTOR, 30, 4), "wrong-part"),
        ("C2", sighting(CAN, 30.8, 4), "shifted"),
        ("C2", sighting(CAN, 30, 8), "shifted"),
        ("C2", sighting(CAN, 30, 4, 120), "rotated"),
        ("R1", sighting(RESISTOR, 14, 8, 0), "rotated"),
        ("C2", sighting(CAN, 30, 4, 265), "reversed"),
        (None, sighting(CAN, 20, -9), "extra"),
        (None, sighting(CAN, 31, 5), "extra"),
        (None, sighting(CAN, 31, 5, confidence=0.7), None),
        (None, sighting(LOOSE, 20, 14), "extra"),
        (None, sighting(LOOSE, 20, -9), None),
    ],
)
def test_a_fault_is_named_with_its_reference(ref, seen, fault):
    report = check(built() | {ref: seen})
    assert faults(report) == ([(ref, fault, "fail")] if fault else [])
    assert report.reason == (fault or "ok")


def test_limits_and_offsets_are_settings():
    seen = built() | {"C2": sighting(CAN, 30.8, 4, 120), "C3": sighting(CAN, 9, 22, 180)}
    limits = {"max_shift_mm": 1, "max_rotation_deg": 35}
    assert faults(check(seen, **limits)) == [("C3", "rotated", "fail")]
    assert check(seen, **limits, rotation_offsets_deg={"c3": 90}).outcome == "pass"


@pytest.mark.parametrize("doubt", [{"confidence": 0.5}, {"turn_certainty": 0.2}])
def test_doubt_is_a_review(doubt):
    seen = built()
    assert faults(check(seen | {"C1": replace(seen["C1"], **doubt)})) == [
        ("C1", "unsure", "review")
    ]


def test_a_place_that_is_not_to_be_fitted_must_be_empty():
    design = [DESIGN[0].model_copy(update={"fit": False}), *DESIGN[1:]]
    assert check(built() | {"C1": None}, design).outcome == "pass"
    assert faults(check(built(), design)) == [("C1", "extra", "fail")]


def test_what_the_model_cannot_judge_is_a_review_unless_waived():
    more = (("J1", 20, 30), ("F1", 0, 30), ("FID1", -9, -9))
    design = DESIGN + [Placement(ref=ref, x_mm=x, y_mm=y) for ref, x, y in more]
    seen = built() | {"F1": sighting(FUSE, 0, 30)}
    assert faults(check(seen, design)) == [(ref, "unchecked", "review") for ref in ("J1", "F1")]
    assert check(seen, design, waive="j*,F1").outcome == "pass"
    assert faults(check(built(), design, waive="*")) == [("F1", "missing", "fail")]
    assert ("J1", "missing", "fail") in faults(check(seen, design, classes={"J*": "fuse"}))


def test_no_waiver_passes_a_board_that_is_partly_out_of_view():
    design = [*DESIGN, Placement(ref="J1", x_mm=200, y_mm=0)]
    assert check(built(), design, waive="*").reason == "cut-off"


@pytest.mark.parametrize("sign", [1, -1])
def test_the_bottom_side_is_seen_mirrored(sign):
    design = [
        each.model_copy(update={"side": "bottom", "x_mm": sign * each.x_mm, "rotation_deg": 150})
        for each in DESIGN
    ]
    seen = built([each.model_copy(update={"rotation_deg": 30}) for each in DESIGN])
    assert check(seen, design).outcome == "pass"
    eagle = [each.model_copy(update={"rotation_deg": 30, "from_below": True}) for each in design]
    assert check(seen, eagle).outcome == "pass"


def test_a_mirror_image_is_another_board():
    mirrored = built([each.model_copy(update={"x_mm": -each.x_mm}) for each in DESIGN])
    assert check(mirrored).outcome != "pass"


def test_one_part_is_missed_among_hundreds_of_its_kind():
    cells = np.random.default_rng(0).permutation(np.argwhere(np.ones((24, 24))))[:300]
    design = [
        Placement(ref=f"R{n}", x_mm=-6 * x, y_mm=-6 * y + x % 3) for n, (x, y) in enumerate(cells)
    ]
    seen = {ref: replace(each, box=each.box + 1500) for ref, each in built(design).items()}
    assert faults(check(seen | {"R7": None}, design, (5000, 5000))) == [("R7", "missing", "fail")]


@pytest.mark.parametrize(
    ("confidences", "outcome", "reason"),
    [((0.9, 0.9), "pass", "ok"), ((0.9,), "fail", "missing"), ((0.9, 0.4), "review", "unsure"),
     ((0.9, 0.9, 0.9), "fail", "extra"), ((0.9, 0.9, 0.4), "review", "extra")],
)  # fmt: skip
def test_counts(confidences, outcome, reason):
    found = [sighting(FUSE, 0, 0, confidence=each) for each in confidences] + [sighting(CAN, 0, 0)]
    report = sum_up(check_counts(found, {"fuse": 2}), None, "")
    assert (report.outcome, report.reason) == (outcome, reason)


def test_a_bottom_rotation_that_the_file_leaves_open_is_a_review_until_it_is_set():
    open_rule = {"side": "bottom", "possible_rules": ("kicad", "from-below")}
    design = [each.model_copy(update=open_rule) for each in DESIGN]
    design[0] = design[0].model_copy(update={"rotation_deg": 0})
    seen = built(design)
    assert faults(check(seen, design)) == [("C1", "unsure", "review")]
    assert check(seen, design, bottom_rotation="from-below").outcome == "pass"
    assert faults(check(seen, design, bottom_rotation="kicad")) == [("C1", "reversed", "fail")]


def test_a_unit_that_the_parts_sizes_contradict_is_no_pass():
    small = [p.model_copy(update={"x_mm": p.x_mm / 25.4, "y_mm": p.y_mm / 25.4}) for p in DESIGN]
    report = check(built(), small)
    assert (report.outcome, report.reason) == ("review", "unknown-board")
