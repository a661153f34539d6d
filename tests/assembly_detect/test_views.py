"""A simulated board that takes two pictures."""

import numpy as np
import pytest

from assembly_detect.programs import calls, load, teach
from linelens.sdk import LinelensError
from linelens_sim.scenes import smt
from linelens_sim.scenes.smt import Fault

_rng = np.random.default_rng(50)
PRODUCT, LIGHT = smt.make_product(_rng, 50, 22), smt.Light.random(_rng)
LEFT, TOP, RIGHT, BOTTOM = smt.outline(PRODUCT)
FIELDS = {"left": (LEFT, TOP, 27, BOTTOM), "right": (23, TOP, RIGHT, BOTTOM)}
CHIPS = ("resistor", "capacitor")
CHIP = max((it for it in PRODUCT.parts if it.fit and it.kind in CHIPS), key=lambda it: it.x)


def views(seed, *faults, product=PRODUCT, fields=FIELDS):
    rng = np.random.default_rng(seed)
    unit = smt.build(product, rng, faults, 0.5)
    return {
        name: smt.photograph(unit, rng, LIGHT, 18, bounds=bounds).picture
        for name, bounds in fields.items()
    }


@pytest.fixture(scope="module")
def inspect(tmp_path_factory):
    folder = tmp_path_factory.mktemp("views")
    smt.write_kicad(PRODUCT, folder / "board.kicad_pcb")
    program = teach(folder, [views(0)], design=folder / "board.kicad_pcb", views="left, right")
    unchecked = program.manifest.metrics["unchecked"]
    assert len(unchecked) <= 1
    return load(program, waive=[*unchecked])


def test_a_good_board_passes_with_every_part_seen(inspect):
    report = inspect(views(1))
    assert (report.outcome, report.measurements["parts_passed"]) == ("pass", len(PRODUCT.parts))


def test_a_fault_is_shown_in_the_view_that_has_it(inspect):
    pictures = views(1, Fault("missing", CHIP.ref, "reflowed"))
    (finding,) = inspect(pictures).findings
    assert (finding.ref, finding.label, finding.view) == (CHIP.ref, "missing", "right")
    changed = abs(pictures["right"].astype(int) - views(1)["right"]).max(2)
    x, y, width, height = finding.box
    assert changed[y : y + height, x : x + width].mean() > 10 * changed.mean()


def test_a_view_left_out_is_an_error(inspect):
    assert inspect({"left": views(1)["left"]}).reason == "missing-view"


def test_parts_that_no_view_covers_are_unchecked(inspect):
    pictures = views(1)
    pictures["right"] = pictures["right"][:, : pictures["right"].shape[1] * 2 // 3]
    report = inspect(pictures)
    assert (report.outcome, report.reason) == ("review", "unchecked")
    assert (CHIP.ref, "unchecked") in calls(report)


def test_a_view_of_another_board_never_passes(inspect):
    own, other_unit = views(1), views(2)
    other_product = views(1, product=smt.make_product(np.random.default_rng(1), 50, 22))
    assert inspect(own | {"right": other_unit["right"]}).reason == "views-disagree"
    assert inspect(own | {"right": other_product["right"]}).reason == "unknown-board"
    assert inspect(own | {"right": own["left"]}).outcome == "review"


def test_views_that_cannot_be_joined_are_refused(tmp_path):
    apart = views(0, fields={"left": (0, 0, 12, 22), "right": (38, 0, 50, 22)})
    with pytest.raises(LinelensError, match="the view right shares too little"):
        teach(tmp_path / "apart", [apart], views="left right")
    with pytest.raises(LinelensError, match=r"there is no 0\.right\.jpg"):
        teach(tmp_path / "lacking", [{"left": apart["left"]}], views="left right")
