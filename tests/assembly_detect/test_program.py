"""Board programs, taught from simulated photos, and used as a line would use them."""

import json
import subprocess
import sys
from contextlib import closing

import cv2
import httpx
import numpy as np
import pytest

from assembly_detect.programs import calls, load, retrain, teach
from linelens.learning.archive.kept import kept_views
from linelens.sdk import Bundle, LayoutEdit, LinelensError, encode_picture
from linelens_plugins.assembly_detect.inspector import AssemblyDetect
from linelens_plugins.assembly_detect.program.judging import Networks
from linelens_plugins.assembly_detect.program.locating import BoardLocator
from linelens_plugins.assembly_detect.program.model import Program
from linelens_plugins.assembly_detect.program.survey import odd_parts
from linelens_sim.line import SimulatedLine
from linelens_sim.scenes import smt
from linelens_sim.scenes.smt import Fault
from support import eventually

SEED, PX_PER_MM = 800_003, 22


class Line:
    """One product under one lamp."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.product, self.light = smt.make_product(rng, 32, 24), smt.Light.random(rng)

    def photo(self, *faults, unit=0, angle=0):
        rng = np.random.default_rng(unit)
        built = smt.build(self.product, rng, faults, variation=0.5)
        return smt.photograph(built, rng, self.light, PX_PER_MM, (1100, 1000), angle).picture

    def part(self, kind, fault="missing", variant=None, fit=True):
        """The largest of its kind that can have the fault."""
        parts = (each for each in self.product.parts if each.kind == kind and each.fit == fit)
        able = ((each, smt.possible(self.product, each).get(fault, ())) for each in parts)
        fitting = [
            each for each, variants in able if variant in variants or (variants and not variant)
        ]
        return max(fitting, key=lambda each: each.size).ref


def stained(picture, bundle, ref):
    """With a drop of lacquer on a part, which is harmless but new."""
    (finding,) = (it for it in load(bundle, findings="all")(picture).findings if it.ref == ref)
    x, y, width, height = finding.box
    return cv2.circle(picture.copy(), (x + width // 2, y + height // 2), 14, (230, 40, 40), -1)


@pytest.fixture(scope="module")
def line():
    return Line(SEED)


@pytest.fixture(scope="module")
def design(line, tmp_path_factory):
    smt.write_kicad(line.product, file := tmp_path_factory.mktemp("design") / "board.kicad_pcb")
    return file


@pytest.fixture(scope="module")
def program(line, design, tmp_path_factory):
    return teach(tmp_path_factory.mktemp("program"), [line.photo()], design=design)


@pytest.fixture(scope="module")
def inspect(program):
    return load(program)


def edit(program, settings, **change):
    return AssemblyDetect.teacher.edit(program, settings, LayoutEdit(**change))


def layout(program, settings):
    return AssemblyDetect.teacher.layout(program, AssemblyDetect.Settings(**settings))


def test_the_console_shows_a_mask_as_the_line_heeds_it(line, program):
    ref, other = line.part("resistor"), line.part("capacitor")
    settings = edit(program, {"mask": ["*"], "tolerance": 0.9}, refs=[other], mask=False)
    assert (settings["tolerance"], ref in settings["mask"]) == (0.9, True)
    parts = {part.ref: part for part in layout(program, settings).parts}
    assert [name for name, part in parts.items() if part.state != "masked"] == [other]
    assert (parts[ref].caught["missing"], parts[other].caught["missing"]) == (False, True)
    picture = line.photo(Fault("missing", ref), Fault("missing", other), unit=1)
    assert calls(load(program, **settings)(picture)) == {(other, "missing")}


def test_a_limit_from_the_console_wins_and_can_be_taken_back(line, program):
    ref = line.part("resistor")
    before = {"parts": {ref.lower(): {"max_shift_mm": 0.3}, "R*": {"tolerance": 0.8}}}
    settings = edit(program, before, refs=[ref], limits={"tolerance": 2})
    (part,) = (each for each in layout(program, settings).parts if each.ref == ref)
    assert (part.limits["tolerance"].value, part.limits["tolerance"].usual) == (2, 0.8)
    assert not any(part.caught.values())  # The proof holds only up to 1.
    wide = edit(program, {}, refs=[ref], limits={"max_shift_mm": 3})
    (part,) = (each for each in layout(program, wide).parts if each.ref == ref)
    assert [fault for fault, seen in part.caught.items() if not seen] == ["shifted"]
    cleared = edit(program, settings, refs=[ref], limits={"tolerance": None, "max_shift_mm": None})
    assert cleared == {"parts": {"R*": {"tolerance": 0.8}}}
    for change in {"refs": ["Z9"], "mask": True}, {"refs": [ref], "limits": {"tolerance": -1}}:
        with pytest.raises(LinelensError, match=r"no part 'Z9'|greater than 0"):
            edit(program, {}, **change)


def test_a_place_is_masked_where_it_was_dragged(program):
    settings = edit(program, {}, add_mask=(200, 100, 60, 40))
    (corners,) = layout(program, settings).masks
    assert np.allclose(corners, [(200, 100), (260, 100), (260, 140), (200, 140)], atol=4)
    assert edit(program, settings, drop_mask=0) == {}


def test_other_good_units_pass_at_any_angle(line, inspect):
    for unit, angle in enumerate((0, 37, 180, 265), 1):
        report = inspect(line.photo(unit=unit, angle=angle))
        assert (report.outcome, report.findings) == ("pass", [])
        assert report.measurements["parts_passed"] == len(line.product.parts)


@pytest.mark.parametrize(
    ("kind", "fault", "variant", "amount"),
    [
        ("capacitor", "missing", "reflowed", 0),
        ("ic", "missing", "bare", 0),
        ("resistor", "wrong-part", "kind", 0),
        ("resistor", "wrong-part", "marking", 0),
        ("ic", "reversed", "", 0),
        ("resistor", "shifted", "", 0.8),
        ("capacitor", "rotated", "", 25),
        ("capacitor", "tombstone", "standing", 0),
        ("connector", "bridge", "leads", 0),
    ],
)
def test_a_fault_is_named_by_part_and_kind(line, inspect, kind, fault, variant, amount):
    ref = line.part(kind, fault, variant)
    report = inspect(line.photo(Fault(fault, ref, variant, amount), unit=1, angle=37))
    assert report.outcome != "pass"
    assert calls(report) == {(ref, fault)}
    assert report.summary.startswith(f"{ref} {fault}")
    if amount:
        measured = report.findings[0].measurements["shift_mm" if fault == "shifted" else "turn_deg"]
        assert measured == pytest.approx(amount, rel=0.3)


def test_a_fault_between_the_parts_is_boxed(line, inspect):
    good = line.photo(unit=2)
    bad = line.photo(Fault("solder", None, "blob", 1.6, (19.7, 6.8)), unit=2)
    rows, columns = np.nonzero(cv2.absdiff(good, bad).max(2) > 60)
    x, y, width, height = inspect(bad).findings[0].box
    assert x < np.median(columns) < x + width < x + 150
    assert y < np.median(rows) < y + height < y + 150


def test_no_doubtful_picture_passes(line, inspect):
    good = line.photo(unit=1)
    pictures = {
        "unknown-board": [good * 0, good[:1, :1], good[:, ::-1], Line(SEED + 1).photo()],
        "cut-off": [good[:, :800]],
        "bad-picture": [cv2.GaussianBlur(good, (0, 0), 2.5), good // 6],
        "board-count": [np.hstack([good, good])],
    }
    for reason, some in pictures.items():
        for picture in some:
            report = inspect(np.ascontiguousarray(picture))
            assert (report.outcome, report.reason) == ("review", reason)
    assert inspect(good, fuse=1).reason == "bad-expect"


def test_the_file_format_makes_no_difference(line, inspect):
    good = line.photo(unit=1)[..., ::-1]
    for suffix, options in ((".png", []), (".jpg", [cv2.IMWRITE_JPEG_QUALITY, 60])):
        assert inspect(cv2.imencode(suffix, good, options)[1].tobytes()).outcome == "pass"


def test_limits_and_masks_are_set_by_part(line, program):
    ref = line.part("resistor")
    shifted = line.photo(Fault("shifted", ref, "", 0.8), unit=1)
    lax = load(program, parts={ref: {"max_shift_mm": 2}}, findings="all")(shifted)
    assert (ref, "shifted") not in calls(lax)
    assert {each.ref for each in lax.findings} >= {each.ref for each in line.product.parts}
    assert load(program, mask=ref)(shifted).outcome == "pass"
    assert load(program, max_shift_mm=0.01)(line.photo(unit=1)).reason == "shifted"


def test_a_part_that_the_taught_board_lacks_is_unchecked_until_waived(
    line, design, program, tmp_path, capsys
):
    ref = line.part("ic")
    lacking = [line.photo(Fault("missing", ref, "bare"), unit=unit) for unit in (0, 1)]
    bundle = teach(tmp_path, lacking[:1], design=design)
    assert ref in capsys.readouterr().err.split("Unchecked")[1]
    assert bundle.manifest.metrics["unchecked"] == {ref: "the taught board lacks it"}
    report = load(bundle)(lacking[1])
    assert (report.outcome, calls(report)) == ("review", {(ref, "unchecked")})
    assert load(bundle, waive=ref)(lacking[1]).outcome == "pass"
    waiver, carry = edit(bundle, {}, refs=[ref], waive=True), AssemblyDetect.teacher.carried_over
    assert waiver == carry(bundle, bundle, waiver) == {"waive": [ref]}
    assert carry(program, bundle, waiver) == carry(bundle, program, waiver) == {}


def test_a_part_that_is_missing_beside_its_twins_is_found_on_the_taught_board(line, program):
    taught = Program.load(program)
    assert not [*odd_parts(taught, network := Networks(taught).parts)]
    twins = [part.twins for part in taught.plan.parts]
    part = next(it for it in taught.plan.parts if it.twins and twins.count(it.twins) > 1)
    photo = line.photo(Fault("missing", part.ref, "reflowed"))
    (board,) = BoardLocator(taught).boards({"": photo}).values()
    taught.looks[0] = board.picture
    assert [*odd_parts(taught, network)] == [(part, "missing")]


def test_an_accepted_call_is_learnt_and_an_undone_one_is_forgotten(
    line, program, inspect, tmp_path
):
    ref = line.part("ic")
    marked = stained(line.photo(unit=3), program, ref)
    assert ref in dict(calls(inspect(marked)))
    learnt = retrain(program, tmp_path / "a", [marked])
    assert load(learnt)(marked).outcome == "pass"
    assert learnt.manifest.metrics["coverage"] == program.manifest.metrics["coverage"]
    assert load(retrain(learnt, tmp_path / "b", [line.photo(unit=4)]))(marked).outcome != "pass"


def test_a_marking_that_was_accepted_by_mistake_is_forgotten_too(line, program, tmp_path):
    ref = line.part("resistor", "wrong-part", "marking")
    wrong = line.photo(Fault("wrong-part", ref, "marking"), unit=1)
    learnt = retrain(program, tmp_path / "a", [wrong])
    assert load(learnt)(wrong).outcome == "pass"
    undone = retrain(learnt, tmp_path / "b", [line.photo(unit=4)])
    assert calls(load(undone)(wrong)) == {(ref, "wrong-part")}


def test_each_board_of_a_panel_is_judged(line, inspect):
    ref = line.part("capacitor")
    bad = line.photo(Fault("missing", ref, "reflowed"), unit=2, angle=180)
    good = [line.photo(unit=unit) for unit in (1, 3, 4)]
    report = inspect(np.vstack([np.hstack(good[:2]), np.hstack([bad, good[2]])]), boards=4)
    (finding,) = report.findings
    assert (report.reason, finding.ref, finding.measurements["board"]) == ("missing", ref, 3)
    assert inspect(np.hstack(good), boards=3).outcome == "pass"
    assert inspect(np.hstack(good), boards=4).reason == "board-count"


def test_a_bad_board_that_was_accepted_costs_no_coverage(line, program, tmp_path, capsys):
    missing, turned = line.part("capacitor"), line.part("ic", "reversed")
    faults = Fault("missing", missing, "reflowed"), Fault("reversed", turned)
    bad = line.photo(*faults, unit=1)
    inspect = load(retrain(program, tmp_path, [bad]))
    assert capsys.readouterr().err.count("not learnt") == 2
    for again in (bad, line.photo(*faults, unit=2)):
        assert calls(inspect(again)) >= {(missing, "missing"), (turned, "reversed")}


def test_with_no_design_parts_are_found_and_odd_photos_left_out(line, program, tmp_path, capsys):
    absent = Fault("missing", line.part("capacitor"), "reflowed")
    photos = [line.photo(unit=unit, angle=40 * unit) for unit in range(4)]
    bundle = teach(tmp_path, [Line(SEED + 1).photo(), *photos, line.photo(absent, unit=4)])
    settings = {"mask": ["P1"], "mask_boxes": [[1, 2, 3, 4]], "tolerance": 0.9}
    assert AssemblyDetect.teacher.carried_over(program, program, settings) == settings
    assert AssemblyDetect.teacher.carried_over(bundle, program, settings) == {"tolerance": 0.9}
    assert "Left out" in capsys.readouterr().err
    inspect = load(bundle)
    assert inspect(line.photo(unit=7, angle=200)).outcome == "pass"
    ((ref, label),) = calls(inspect(line.photo(absent, unit=7, angle=200)))
    assert (ref[0], label) == ("P", "missing")


def test_a_picture_with_no_board_to_find_is_judged_by_places(tmp_path):
    rng = np.random.default_rng(0)
    strips = np.full((420, 420, 3), (170, 110, 70), np.uint8)
    for x, y in np.ndindex(7, 7):
        cv2.circle(strips, (30 + 60 * x, 30 + 60 * y), 13, (25, 20, 20), -1, cv2.LINE_AA)

    def photo(legs=(150, 210, 270)):
        picture = strips.copy()
        for x in legs:
            cv2.line(picture, (x, 220), (x, 330), (205, 205, 210), 12, cv2.LINE_AA)
        cv2.rectangle(picture, (125, 110), (295, 230), (38, 38, 40), -1)
        shift = np.float32([[1, 0, rng.uniform(-6, 6)], [0, 1, rng.uniform(-6, 6)]])
        moved = cv2.warpAffine(picture, shift, (420, 420), borderMode=cv2.BORDER_REFLECT)
        return (moved + rng.normal(0, 2, moved.shape)).clip(0, 255).astype(np.uint8)

    inspect = load(teach(tmp_path, [photo() for _ in range(3)]))
    assert inspect(photo()).outcome == "pass"
    assert inspect(photo(legs=(150, 270))).outcome != "pass"
    assert inspect(strips).outcome != "pass"
    assert inspect(np.ascontiguousarray(photo()[::-1, ::-1])).outcome != "pass"


@pytest.mark.slow
def test_what_cannot_be_taught_is_refused(line, design, tmp_path):
    with pytest.raises(LinelensError, match="shows no board"):
        teach(tmp_path / "blank", [np.full((200, 200, 3), 90, np.uint8)])
    with pytest.raises(LinelensError, match="anchors"):
        teach(tmp_path / "other", [Line(SEED + 1).photo()], design=design)
    with pytest.raises(LinelensError, match="needs `design`"):
        teach(tmp_path / "side", [line.photo()], side="top")
    (tmp_path / "a.jpg").write_bytes(encode_picture(line.photo()))
    with pytest.raises(LinelensError, match="neither boxes"):
        AssemblyDetect.train(tmp_path, tmp_path, {})


@pytest.mark.slow
def test_a_real_board_is_taught_by_the_command_with_no_torch(cli, shared_data, home):
    boards = shared_data / "circuit-board"
    script = "import sys; sys.modules['torch'] = None; from linelens.cli import main; main()"
    words = ["train", "assembly-detect", boards / "train" / "good", "--name", "m"]
    words += ["--set", f"design={boards / 'sensor-pos.csv'}"]
    taught = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)
    assert "missing    14 of 14" in taught.stderr
    assert Bundle.open(next(home.rglob("manifest.json")).parent).manifest.golden
    scores = json.loads(cli("eval", "assembly-detect", boards, "--model", "m", "--json").stdout)
    assert scores["escapes"] == 0
    assert scores["per_class"]["good"]["recall"] >= 0.8
    bad = boards / "test" / "bad" / "train-anomaly_14.jpg"
    assert (
        "C1 missing (100nF 0603)" in cli("inspect", "assembly-detect", bad, "--model", "m").stdout
    )


@pytest.mark.timeout(600)
@pytest.mark.slow
def test_a_running_line_learns_a_false_call_from_its_operator(line, program, tmp_path):
    config = """
    workers.count = 1
    [stations.aoi]
    deadline_ms = 30000
    inspections.parts = {inspector = "assembly-detect", model = "psu"}
    """
    marked = encode_picture(stained(line.photo(unit=3), program, line.part("ic")))
    with closing(SimulatedLine(tmp_path, config, console=True)) as running:
        running.engine.command("models", "add", program.folder, "--name", "psu")
        sender = running.start().client()
        assert sender.inspect("aoi", marked).outcome != "pass"
        eventually(lambda: kept_views(running.engine.home, 1))
        decision = {"inspection": "parts", "action": "accept", "revision": 0, "by": "kim"}
        url = f"{running.console}/api/frames/1/review"
        httpx.post(url, json=decision, timeout=60, trust_env=False).raise_for_status()
        running.engine.command("retrain", "psu")
        running.engine.command("models", "promote", "psu@2")
        eventually(lambda: sender.inspect("aoi", marked).outcome == "pass")
