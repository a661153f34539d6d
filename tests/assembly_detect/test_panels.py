"""Board programs on simulated panels."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from assembly_detect.programs import load, teach
from linelens.inspection.jobs import Claims
from linelens.sdk import LinelensError
from linelens.testing.inspectors import Bench, as_job
from linelens_plugins.assembly_detect.inspector import AssemblyDetect
from linelens_plugins.assembly_detect.program.model import Program
from linelens_sim.scenes import smt
from linelens_sim.scenes.smt import Fault

PX_PER_MM = 20
_rng = np.random.default_rng(4)
PRODUCT = smt.with_room_for_a_label(smt.make_product(_rng, 28, 20))
LIGHT = smt.Light.random(_rng)
PANEL = smt.Panel(PRODUCT, 2, 2, turned=True)
CHIP = max(
    (it for it in PRODUCT.parts if it.fit and it.kind == "capacitor"), key=lambda it: it.size
)
LACKS_A_CHIP = [Fault("missing", CHIP.ref, "reflowed")]
BARE = [Fault("missing", part.ref, "bare") for part in PRODUCT.parts if part.fit]


def photo(seed, faults=(), panel=PANEL, gone=(), unlabelled=(), **more):
    rng, numbers = np.random.default_rng(seed), range(1, panel.count + 1)
    units = [
        None if it in gone else smt.build(PRODUCT, rng, dict(faults).get(it, ()), 0.5)
        for it in numbers
    ]
    serials = {it: f"SN{rng.integers(10**6):06}" for it in numbers if it not in unlabelled}
    return smt.photograph_panel(panel, units, rng, LIGHT, PX_PER_MM, serials=serials, **more)


def judged(program, picture, skip=(), skip_marked=False, settings=None, **expect):
    bench = Bench(AssemblyDetect, program.folder, settings, None)
    bench.step = replace(bench.step, skip_marked=skip_marked)
    return bench.run([as_job({"": picture}, expect)._replace(claims=Claims(skip=skip))])[0]


def outcomes(report):
    return [str(each.outcome) for each in report.boards]


def calls(report):
    return {(it.measurements["board"], it.ref, it.label) for it in report.findings}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("panel")
    smt.write_positions(PANEL.as_designed(), folder / "panel-pos.csv")
    return teach(folder, [photo(0)], design=folder / "panel-pos.csv")


def test_a_photo_of_a_panel_teaches_one_board_and_their_number(program):
    plan = Program.load(program).plan
    assert sorted(it.ref for it in plan.parts) == sorted(it.ref for it in PRODUCT.parts if it.fit)
    assert (len(plan.layout), len(plan.looks)) == (4, 4)


def test_a_good_panel_passes_whatever_its_labels_say(program):
    report = judged(program, photo(1))
    assert (report.outcome, outcomes(report)) == ("pass", ["pass"] * 4)


def test_a_board_with_no_label_is_called(program):
    assert outcomes(judged(program, photo(1, unlabelled=[3]))) == ["pass", "pass", "fail", "pass"]


@pytest.mark.parametrize(("board", "angle"), [(2, 0), (4, 25)])
def test_a_fault_is_on_its_own_board(program, board, angle):
    report = judged(program, photo(2, {board: LACKS_A_CHIP}, angle=angle))
    assert calls(report) == {(board, CHIP.ref, "missing")}
    assert outcomes(report) == ["fail" if it == board else "pass" for it in range(1, 5)]


def test_another_number_of_boards_is_no_pass_for_any(program):
    six = photo(3, panel=replace(PANEL, columns=3))
    for report in (judged(program, six), judged(program, photo(3), boards=3)):
        assert (report.reason, set(outcomes(report))) == ("board-count", {"review"})
    assert judged(program, six, boards=6).outcome == "pass"


def test_a_board_of_another_product_beside_them_is_no_pass_for_any(program):
    rng, panel = np.random.default_rng(11), photo(1)
    other = smt.Panel(smt.make_product(rng, 28, 20), 1, 1)
    stranger = smt.photograph_panel(other, [smt.build(other.product, rng)], rng, LIGHT, PX_PER_MM)
    height, width = stranger.shape[:2]
    picture = cv2.copyMakeBorder(panel, 0, 0, 0, width, cv2.BORDER_REPLICATE)
    assert judged(program, picture).outcome == "pass"
    picture[:height, -width:] = stranger
    report = judged(program, picture)
    assert (report.reason, outcomes(report)) == ("board-count", ["review"] * 4)
    assert report.findings[0].box[0] >= panel.shape[1]
    assert judged(program, picture, settings={"other_boards": "ignore"}).outcome == "pass"


def test_the_others_keep_their_numbers_where_a_board_is_gone(program):
    picture = photo(4, {4: LACKS_A_CHIP}, gone=[2])
    assert outcomes(judged(program, picture)) == ["pass", "review", "pass", "fail"]
    assert outcomes(judged(program, picture, skip=(2,))) == ["pass", "skipped", "pass", "fail"]


def test_a_crossed_out_board_is_skipped_only_where_that_is_allowed(program):
    picture = photo(5, {3: BARE}, crossed_out=[3])
    refused, allowed = judged(program, picture), judged(program, picture, skip_marked=True)
    assert (refused.outcome, refused.reason) == ("fail", "crossed-out")
    assert (allowed.outcome, outcomes(allowed)) == ("pass", ["pass", "pass", "skipped", "pass"])


def test_a_board_that_merely_looks_wrong_is_never_skipped(program):
    report = judged(program, photo(5, {3: BARE}), skip_marked=True)
    assert outcomes(report) == ["pass", "pass", "fail", "pass"]


def test_a_bad_mark_counts_only_at_its_place(program):
    picture = photo(6)
    plan, boards = (
        Program.load(program).plan,
        judged(program, picture, settings={"findings": "all"}),
    )
    (part,) = (it for it in plan.parts if it.ref == CHIP.ref)
    x, y, _ = np.array(plan.to_photo) @ (*part.body.centre, 1)
    (seen,) = (it for it in boards.findings if (it.ref, it.measurements["board"]) == (CHIP.ref, 2))
    left, top, width, height = seen.box
    cv2.circle(picture, (left + width // 2, top + height // 2), 26, (250, 30, 200), -1)
    for shift, wanted in ((0, "skipped"), (70, "fail")):
        settings = {
            "bad_mark": [
                round(x) - 15,
                round(y) - 15 + shift * (1 - 2 * (part.body.centre[1] > 200)),
                30,
                30,
            ]
        }
        report = judged(program, picture, skip_marked=True, settings=settings)
        assert outcomes(report) == ["pass", wanted, "pass", "pass"]


def test_a_panels_design_gives_the_number_though_the_photo_shows_one_board(tmp_path):
    smt.write_kicad(PANEL.as_designed(), tmp_path / "panel.kicad_pcb")
    one = photo(7, panel=smt.Panel(PRODUCT, 1, 1))
    inspect = load(teach(tmp_path, [one], design=tmp_path / "panel.kicad_pcb"))
    assert inspect(one).outcome == "review"
    assert inspect(one, boards=1).outcome == "pass"
    assert (3, CHIP.ref, "missing") in calls(inspect(photo(8, {3: LACKS_A_CHIP})))


def test_with_no_design_the_photo_alone_shows_a_panel(tmp_path):
    strip = smt.Panel(PRODUCT, 3, 1)
    inspect = load(teach(tmp_path, [photo(9, panel=strip)]))
    assert outcomes(inspect(photo(10, {3: LACKS_A_CHIP}, strip))) == ["pass", "pass", "fail"]
    with pytest.raises(LinelensError, match="found no 5 like boards"):
        teach(tmp_path / "wrong", [photo(9, panel=strip)], boards=5)
