"""KiCad boards, footprint names, BOMs and panels."""

import contextlib

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linelens.sdk import LinelensError
from linelens_plugins.assembly_detect.design import read_design
from linelens_plugins.assembly_detect.design.corrections import corrected
from linelens_plugins.assembly_detect.design.sexpressions import parse
from linelens_plugins.assembly_detect.placements.footprints import shape_of
from linelens_plugins.assembly_detect.training.options import Correction

HEADINGS = "Ref,Val,Package,PosX,PosY,Rot,Side\n"
OLD = """(kicad_pcb (version 4) (layers (0 Upper signal) (31 Lower signal)) (net 1 /D[0];#'a)
(gr_line (start 0 0) (end 30 0) (layer Edge.Cuts))
(gr_line (start 30 20) (end 0 20) (layer Edge.Cuts))
(gr_arc (start 30 10) (end 30 0) (angle 180) (layer Edge.Cuts))
(gr_line (start 0 0) (end 0 20) (layer Edge.Cuts))
(module lib:Sideways (layer Upper) (at 10 5 90)
 (fp_text reference D1 (at 0 0)) (fp_text value "red (5mm)" (at 0 0))
 (fp_line (start -1 2) (end 3 8) (layer F.Fab) (width 0.1))
 (pad 1 thru_hole rect (at 0 0 90) (size 1.6 1.2) (drill 0.8) (layers *.Cu *.Mask))
 (pad 2 thru_hole oval (at 2 0 90) (size 1.6 1.2) (drill oval 0.8 1) (layers *.Cu *.Mask)))
(module R_0603 (layer Lower) (at 20 10) (fp_text reference R1) (fp_text value DNP)
 (pad 1 smd rect (at -0.8 0) (size 0.8 0.9) (layers Lower B.Mask))
 (pad 2 smd rect (at 0.8 0) (size 0.8 0.9) (layers Lower B.Mask)))
(module Fiducial_1mm (layer Upper) (at 3 3) (fp_text reference X1) (fp_text value x)
 (pad 1 smd circle (at 0 0) (size 1 1) (layers Upper F.Mask))))"""
NEW = """(kicad_pcb (version 20241229) (layers (0 "F.Cu" signal) (2 "B.Cu" signal))
(gr_poly (pts (xy 0 20) (xy 0 0) (arc (start 30 0) (mid 40 10) (end 30 20)))
 (stroke (width 0.1)) (fill no) (layer "Edge.Cuts"))
(footprint "lib:Sideways" (layer "F.Cu") (at 10 5 90)
 (property "Reference" "D1") (property "Value" "red (5mm)") (attr through_hole)
 (fp_rect (start -1 2) (end 3 8) (stroke (width 0.1)) (layer "F.Fab"))
 (pad "1" thru_hole rect (at 0 0 90) (size 1.6 1.2) (drill 0.8) (layers "*.Cu" "*.Mask"))
 (pad "2" thru_hole oval (at 2 0 90) (size 1.6 1.2) (drill 0.8) (layers "*.Cu" "*.Mask")))
(footprint "R_0603" (layer "B.Cu") (at 20 10) (property "Reference" "R1") (property "Value" "1k")
 (attr smd dnp) (pad "" smd rect (at 0 5) (size 1 1) (layers "B.Paste"))
 (pad "1" smd rect (at -0.8 0) (size 0.8 0.9) (layers "B.Cu" "B.Mask"))
 (pad "2" smd rect (at 0.8 0) (size 0.8 0.9) (layers "B.Cu" "B.Mask")))
(footprint "Tie" (layer "F.Cu") (at 3 3) (property "Reference" "X1") (net_tie_pad_groups "1,2")
 (pad "1" smd circle (at 0 0) (size 1 1) (layers "F.Cu" "F.Mask"))))"""
FIVE = HEADINGS + "".join(f"R{n},1k,,{5 * n},{n % 2 * 7},0,top\n" for n in range(1, 6))


@pytest.fixture
def read(tmp_path):
    def read(text, name="board.csv", bom=None, **options):
        (tmp_path / name).write_text(text)
        if isinstance(bom, str):
            (tmp_path / "bom.csv").write_text(bom)
            bom = tmp_path / "bom.csv"
        return read_design(tmp_path / name, bom=bom, **options)

    return read


@pytest.mark.parametrize("text", [OLD, NEW], ids=["4", "9"])
def test_a_kicad_board_gives_bodies_pads_and_outline(read, text):
    design = read(text, "board.kicad_pcb")
    diode, resistor = design.parts
    assert (diode.ref, diode.value, diode.side, diode.fit) == ("D1", "red (5mm)", "top", True)
    assert diode.through_hole and diode.polarised
    assert diode.body.centre == pytest.approx((15, 4))
    assert (*diode.body.sides, diode.body.angle_deg) == pytest.approx((4, 6, 270))
    assert diode.pin1 == pytest.approx((10, 5))
    assert diode.pads[1].box.centre == pytest.approx((10, 3))
    assert diode.pads[1].box.angle_deg == pytest.approx(270)
    assert (resistor.side, resistor.fit, resistor.polarised) == ("bottom", False, False)
    assert (*resistor.body.sides, *resistor.extent.sides) == pytest.approx((1.6, 0.8, 2.4, 0.9))
    assert design.outline.max(0) == pytest.approx((40, 20), abs=0.05)
    assert [len(design.artwork[side].pads) for side in ("top", "bottom")] == [3, 4]
    assert [part.ref for part in read(text, "a.kicad_pcb", side="bottom").parts] == ["R1"]


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (NEW[:300], "a.kicad_pcb", "a.kicad_pcb: .*cut short"),
        (NEW.replace("(at 10 5 90)", "(at 10)"), "a.kicad_pcb", "damaged"),
        (NEW.replace("(at 10 5 90)", "(at 1e9 5)"), "a.kicad_pcb", "from the origin"),
        ("(kicad_pcb (version 4))", "a.kicad_pcb", "no parts"),
        ("{}", "a.kicad_pro", "neither a KiCad board"),
    ],
    ids=range(5),
)
def test_what_is_no_design_is_named(read, text, name, message):
    with pytest.raises(LinelensError, match=message):
        read(text, name)


@given(
    st.sampled_from([OLD, NEW]), st.integers(1, 400), st.sampled_from(["", "x", "()", "-1", "0"])
)
def test_a_board_with_any_word_changed_is_read_or_refused(tmp_path_factory, text, at, word):
    words = text.replace(")", " )").split()
    words[at % len(words)] = word
    (path := tmp_path_factory.getbasetemp() / "changed.kicad_pcb").write_text(" ".join(words))
    with contextlib.suppress(LinelensError):
        assert np.isfinite([part.body.corners() for part in read_design(path).parts]).all()


@given(st.lists(st.recursive(st.text('a ()"\\;', max_size=5), st.lists, max_leaves=8), max_size=4))
def test_lists_survive_being_written_and_parsed(node):
    def written(each):
        if isinstance(each, list):
            return f"({' '.join(map(written, each))})"
        return '"' + each.replace("\\", "\\\\").replace('"', '\\"') + '"'

    assert parse(written(node)) == node


@pytest.mark.parametrize(
    ("name", "sides", "pads"),
    [
        ("Capacitor_SMD:C_0201_0603Metric", (0.6, 0.3), 2),
        ("R0603", (1.6, 0.8), 2),
        ("2012", (2, 1.2), 2),
        ("CAPC0603X33N", (0.6, 0.3), 2),
        ("SOIC-8_3.9x4.9mm_P1.27mm", (3.9, 4.9), 8),
        ("SOIC-8_L4.9-W3.9-P1.27-LS6.0-BL", (3.9, 4.9), 8),
        ("SOIC127P600X175-14N", (3.9, 8.89), 14),
        ("QFN-24-1EP_4x4mm_P0.5mm_EP2.6x2.6mm", (4, 4), 24),
        ("QFP50P1200X1200X160-64N", (10, 10), 64),
        ("SOT23-5", (1.4, 2.9), 5),
        ("SOT-223", (3.5, 6.5), 4),
        ("DO214AC", (4.3, 2.6), 2),
        ("DIL16", (6.35, 20.32), 16),
        ("PinHeader_2x05_P1.27mm_Vertical", (2.54, 6.35), 10),
        ("IND-SMD_L4.0-W4.0_NR4018T", (4, 4), 0),
    ],
)
def test_a_footprint_is_sized_by_its_name(name, sides, pads):
    shape = shape_of(name)
    assert (shape.body.sides, len(shape.pads)) == (pytest.approx(sides), pads)


NAME_PARTS = ["qfn", "soic", "dip", "header", "led", "resc", "mm", "0603", "1.5", *"-_xpld08"]


@given(st.lists(st.sampled_from(NAME_PARTS)))
def test_any_name_gives_a_real_size_or_none(words):
    if shape := shape_of("".join(words)):
        assert min(shape.body.sides) > 0 and np.isfinite(shape.extent.sides).all()


def test_kinds_and_polarity_follow_from_the_names(read):
    rows = {
        "C1,1u,C_0603": ("capacitor", False),
        "C2,10u,CP_EIA-3528-21": ("capacitor", True),
        "D1,red,LED_0603": ("led", True),
        "L1,1u,L_0805": ("other", False),
        "U1,x,SOT-23": ("ic", True),
        "J1,x,PinHeader_1x04_P2.54mm_Vertical": ("connector", False),
        "R1,1k,R_Axial_DIN0207_L6.3mm_D2.5mm_P10.16mm_Horizontal": ("through-hole", False),
    }
    no_parts = ["TP1,x,Pad", "H1,x,MountingHole_3mm", "JP1,x,SolderJumper-2_Open", "G***,x,y"]
    lines = (f"{row},{9 * at},0,0,top\n" for at, row in enumerate([*rows, *no_parts]))
    parts = read(HEADINGS + "".join(lines)).parts
    assert [(part.kind, part.polarised) for part in parts] == list(rows.values())


def test_a_list_with_sizes_and_no_unit_is_read(read):
    rows = "".join(f"R{n},103,{4 * n},{n % 2 * 5},0,2012,,YES\n" for n in range(1, 5))
    parts = read(f"ID,footprint,X,Y,Rotation,PX,PY,PRESENT?\n{rows}I1,amp,9,20,0,6,8.5,NO").parts
    assert (parts[0].body.sides, parts[0].fit) == (pytest.approx((2, 1.2)), True)
    assert (parts[4].body.sides, parts[4].origin, parts[4].fit) == ((6, 8.5), (9, -20), False)


@pytest.mark.parametrize("refs", ["R1-R3", "r1 - 3", "R1, R2,R3", "R1 R2 R3", "R1..R2;R3"])
def test_a_bom_gives_values_footprints_alternates_and_empty_places(read, refs):
    bom = (
        "Bill of materials\n\nDesignator,Value,Footprint,MPN,Alternates,Notes\n"
        f'"{refs}",4k7,R_0805,RC47,"ERJ47; CR47",\nR4,0R,,,,DNP\n'
    )
    parts = read(FIVE, bom=bom).parts
    assert [(part.value, part.fit) for part in parts] == [
        *[("4k7", True)] * 3, ("1k", False), ("1k", True),
    ]  # fmt: skip
    assert parts[2].alternates == ("RC47", "ERJ47", "CR47")
    assert parts[2].body.sides == pytest.approx((2, 1.2))


def test_a_bom_may_be_a_workbook_with_a_reference_on_two_rows(read, tmp_path):
    book = openpyxl.Workbook()
    for row in (["Qty", "Parts", "Value"], [4, "R1-R4", "1k"], [1, "R1", 102], ["0.0", "R5", "1k"]):
        book.active.append(row)
    book.save(tmp_path / "bom.xlsx")
    parts = read(FIVE, bom=tmp_path / "bom.xlsx").parts
    assert (parts[0].alternates, parts[1].alternates, parts[4].fit) == (("102",), (), False)


@pytest.mark.parametrize(
    ("bom", "message"),
    [
        ("Ref,Value\nC1-C9,1u", "not in the design"),
        ("a,b\n1,2", "no column of designators"),
        ("Ref,Value\nR1,R2,1k", "more cells"),
        ("Ref,Value,DNP\nR1,1k,variant B", "line 2: 'variant B' does not tell"),
        ("Ref,Value\nR1-R99999,1k", "more than 20,000"),
    ],
)
def test_a_wrong_bom_is_refused(read, bom, message):
    with pytest.raises(LinelensError, match=f"bom.csv: .*{message}"):
        read(FIVE, bom=bom)


def test_a_panel_keeps_its_references_and_numbers_its_boards(read):
    poses = {3: (0, 1), 1: (30j, 1), 2: (70 + 30j, -1), 4: (70, -1)}
    rows = [
        (f"R{at},{board},0603,{spot.real},{spot.imag},{90 - 90 * turn},top\n")
        for at, own in enumerate((0j, 9 + 2j, 4 - 6j))
        for board, (origin, turn) in list(poses.items())[:: 1 if at else -1]
        for spot in [origin + own * turn]
    ]
    parts = read(HEADINGS + "".join(rows)).parts
    assert len(parts) == 12 and all(part.board == int(part.value) for part in parts)


def test_a_correction_changes_only_what_it_names(tmp_path):
    rows = "R1,10k,R_0603_1608Metric,1,1,0,top\nD1,red,LED_0603_1608Metric,5,1,0,top\n"
    (file := tmp_path / "pos.csv").write_text("Ref,Val,Package,PosX,PosY,Rot,Side\n" + rows)
    design = read_design(file, unit="mm")
    resistor, led = corrected(design, {"r1": Correction(value=470, fit=False)}).parts
    assert (resistor.value, resistor.fit, resistor.polarised) == ("470", False, False)
    assert led == design.parts[1]
    with pytest.raises(LinelensError, match="no part 'R11'; did you mean 'R1'"):
        corrected(design, {"R11": Correction(fit=False)})
