import csv
import io
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linelens.sdk import LinelensError, NamedFile
from linelens_plugins.assembly_detect.placements import read_placements

KICAD = "Ref,Val,Package,PosX,PosY,Rot,Side\n"
ALTIUM = "Designator Comment Layer Footprint Center-X(mil) Center-Y(mil) Rotation Description\n"


def read(text, name="board.csv", unit=None, encoding="utf-8"):
    return read_placements(NamedFile(name, text.encode(encoding)), unit)


def pose(part):
    return part.ref, part.x_mm, part.y_mm, part.rotation_deg, part.side


def test_every_real_file_is_read_as_expected(shared_data):
    folder = shared_data / "placements"
    rows = list(csv.DictReader((folder / "expected.csv").read_text().splitlines()))
    assert len(rows) == 10
    for row in rows:
        parts = read_placements(NamedFile.read(folder / row["file"]))
        numbers = [float(row[key]) for key in ("x_mm", "y_mm", "rotation_deg")]
        assert len(parts) == int(row["parts"]), row["file"]
        assert (row["ref"], *numbers, row["side"]) in map(pose, parts), row["file"]
        assert all(part.fit for part in parts)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", KICAD + "C1,1u,0402,25.4,-12.7,-90,bottom\n"),
        (
            "a.csv",
            "My board\n\nREF;VAL;PACKAGE;POSX;POSY;ROT;SIDE\r;;;\rC1;1u;0402;25,4;-12,7;270;B\r",
        ),
        (
            "a.pos",
            "## Unit = inches\n# Ref Val Package PosX PosY Rot Side\nC1 1 2 0402 1 -.5 270 bottom",
        ),
        ("a.txt", ALTIUM + 'C1 "1 uF" BottomLayer 0402 1000 -500 270 two words\n'),
        ("a.txt", ALTIUM + "C1 BottomLayer 0402 1,000 -500.0 270\n"),
        (
            "a.txt",
            "Designator Footprint Mid X Mid Y TB Rotation Comment\n"
            "C1 a b 1000mil -500mil B 270 1 uF",
        ),
        (
            "a.csv",
            "Designator,Mid X,Mid Y,Layer,Rotation\nC1,25.4,\N{MINUS SIGN}12.7,Bottom,270°\n",
        ),
        ("A.MNB", "C1 25.4 -12.7 270 1 uF 0402\n"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_layouts_agree(name, text, encoding):
    assert list(map(pose, read(text, name, encoding=encoding))) == [
        ("C1", 25.4, -12.7, 270, "bottom")
    ]


@pytest.mark.parametrize(
    "text",
    [
        "RefDes,Layer,LocationX,LocationY,Rotation\nC1,Top,1000,500,0\n",
        "Designator,Mid X,Mid Y,Ref X,Ref Y,Layer,Rotation\nC1,1000,500,0,0,T,0\n",
        "C1 1000 500 0 1uF 0402\n",
    ],
)
def test_another_layout_with_no_unit_asks_for_one(text):
    with pytest.raises(LinelensError, match="states no unit"):
        read(text)
    assert read(text, unit="mil")[0].x_mm == 25.4


@pytest.mark.parametrize(
    ("value", "fit"),
    [("DNP", False), ("10k (dnf)", False), ("Do Not Fit", False), ("NC", False), ("0R/NC", False),
     ("10 nF", True), ("SPST/NC", True), ("NCP1117", True), ("ADNP3", True)],
)  # fmt: skip
def test_do_not_fit_by_value(value, fit):
    assert read(f"{KICAD}C1,{value},0402,1,2,0,top")[0].fit is fit


@pytest.mark.parametrize(("column", "fits"), [("DNP", [False, True]), ("Fitted", [True, False])])
@pytest.mark.parametrize(("yes", "no"), [("yes", "no"), ("1.0", "0.0"), ("WAHR", "FALSCH")])
def test_do_not_fit_by_column(column, fits, yes, no):
    parts = read(f"{KICAD.strip()},{column}\nC1,,,1,2,0,top,{yes}\nC2,,,1,2,0,top,{no}")
    assert [part.fit for part in parts] == fits


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("C1,1,2,90,bottom", "no header"),
        (KICAD, "lists 0 parts"),
        (KICAD + "C1,1u,0402,nan,2,0,top", "line 2: x is 'nan'"),
        (KICAD + "C1,1u,0402,1,2,0,inner", "neither top nor bottom"),
        (KICAD + "C1,1u,0402,1,5,2,5,0,top", "more cells"),
        (KICAD + 'C1,"1u,0402,1,2,0,top\nC2,1u",0402,1,2,0,top', "quote"),
        (ALTIUM + "C1 1u TopLayer 0402 1,000 2,500 0", "decimal mark"),
        (ALTIUM + "C1 1u TopLayer 0402 1.398 492 0", "decimal mark"),
        (f"Units: cm\n{KICAD}C1,1u,0402,1,2,0,top", "its unit is cm"),
        (f"{KICAD.strip()},Fitted\nC1,1u,0402,1,2,0,top,later", "line 2: 'later' does not tell"),
        (KICAD + "C1,1u,0402,1,2,0,top\n" * 20_001, "20,000"),
    ],
    ids=lambda each: each[-20:],
)
def test_what_cannot_be_read_is_named(text, message):
    with pytest.raises(LinelensError, match=message):
        read(text)


@given(st.sampled_from(["", KICAD, ALTIUM]), st.text('C1 ,;.-e"#\n\tmiltop', max_size=60))
def test_any_text_is_read_or_refused(header, body):
    try:
        assert read(header + body, "a.mnt")
    except LinelensError as error:
        assert str(error).startswith("a.mnt: ")


def test_the_command_prints_a_part_a_line(cli, tmp_path):
    (file := tmp_path / "a.txt").write_text("C1 1 2 -90 1uF 0402\nC2 3 4 0 DNP 0402\n")
    assert "--unit" in cli("placements", file).stderr
    first, second = map(
        json.loads, cli("placements", file, "--json", "--unit=inch").stdout.splitlines()
    )
    assert (first["ref"], first["x_mm"], first["rotation_deg"], first["side"]) == (
        "C1",
        25.4,
        270,
        "top",
    )
    assert not second["fit"]


@pytest.mark.parametrize(
    "text",
    [
        'PROTEUS\nUnits: Rotation - degrees, X/Y - thou\n"C1","1u","0402",BOT,"-90","1000","-500"',
        "Part ID,Value,Package,Stock Code,Layer,Rotation,X (mm),Y (mm)\n"
        "C1,1u,0402,,BOT,270,25.4,-12.7",
        "RefDes,Name,X (mm),Y (mm),Side,Rotate,Value\nC1,0402,25.4,-12.7,Bottom,270,1u",
        "UUNITS = MILS\n# refdes ! symbol_x ! symbol_y\nC1 ! 1000 ! -500 ! 270 ! m ! 0402 !",
        "UUNITS = MILLIMETERS\nC1   25.4  -12.7  270  m 0402",
        "Units: inch\nREFDES,SYM_NAME,SYM_X,SYM_Y,SYM_ROTATE,SYM_MIRROR\nC1,0402,1,-.5,270,YES",
        "Units: mils\nPartType RefDes PartDecal Pins Layer Orient. X Y SMD Glued\n"
        "1u C1 0402 2 Bottom 270 1000 -500 Yes No",
        "# RefDes, Description, Value, X, Y, rotation, top/bottom\n# X,Y in mils.\n"
        'C1,"0402","1u",1000,-500,270,bottom',
        "*Coordinates in mm\n*No;Value;Package;X;Y;Rotation;Side;Name\n"
        "1;1u;0402;25.4;-12.7;-90;Bottom;C1",
    ],
    ids=["proteus", "proteus-8", "diptrace", "allegro", "allegro-old",
         "allegro-report", "pads", "geda", "fritzing"],
)  # fmt: skip
def test_other_tools_are_read_and_leave_the_bottom_rule_open(text):
    (part,) = read(text)
    assert (*pose(part), part.footprint) == ("C1", 25.4, -12.7, 270, "bottom", "0402")
    assert sorted(part.seen_rotations()) == [90, 270, 270]
    assert part.seen_rotations("from-top") == [90]


@pytest.mark.parametrize(
    ("text", "name", "seen"),
    [
        (KICAD + "C1,1u,0402,1,2,30,bottom", "a.csv", [150]),
        (ALTIUM + "C1 1u BottomLayer 0402 1 2 30", "a.txt", [150]),
        ("C1 1 2 30 1u 0402", "a.mnb", [30]),
        ("Designator,Mid X,Mid Y,Layer,Rotation\nC1,1,2,B,30", "a.csv", [150, 30]),
    ],
)
def test_each_tool_has_its_rule_for_the_bottom(text, name, seen):
    assert read(text, name)[0].seen_rotations() == seen


def test_a_last_column_keeps_all_its_words():
    text = "Designator Footprint Mid X Mid Y TB Rotation Comment\nC1 0402 1mm 2mm T 0 1 uF DNP"
    assert [(part.value, part.fit) for part in read(text)] == [("1 uF DNP", False)]


@pytest.mark.parametrize(
    ("name", "side"), [("line-bot_front.txt", "top"), ("top-hat_back.txt", "bottom")]
)
def test_the_last_word_of_the_name_tells_the_side(name, side):
    assert read("C1 1 2 0 1u 0402", name, "mm")[0].side == side


@pytest.mark.parametrize("mm", [1, 25.4, 0.0254])
def test_the_parts_tell_the_unit(mm):
    rows = "".join(f"C{n},1u,0603,{8 * n / mm},{n % 2 * 3 / mm},0,top\n" for n in range(1, 7))
    assert read("Ref,Val,Package,X,Y,Rot,Side\n" + rows)[1].x_mm == pytest.approx(16)
    assert read(KICAD + rows)[1].x_mm == pytest.approx(16)
    with pytest.raises(LinelensError, match="the unit cannot be"):
        read(KICAD + rows, unit="mil" if mm == 1 else "mm" if mm > 1 else "inch")


def test_a_workbook_may_have_a_sheet_for_each_side():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, ref in (("Top", "C1"), ("Bottom", "C2")):
        sheet = book.create_sheet(title)
        sheet.append(["Designator", "X (mm)", "Y (mm)", "Rotation"])
        sheet.append([ref, 25.4, 1, 90])
    book.save(file)
    assert list(map(pose, read_placements(NamedFile("a.xlsx", file.getvalue())))) == [
        ("C1", 25.4, 1, 90, "top"),
        ("C2", 25.4, 1, 90, "bottom"),
    ]


def test_a_starred_part_is_no_remark():
    rows = "* placed by hand: 1 of 2\n*C1,1u,C_0603,1,2,90,top\nC2,1u,C_0603,4,2,0,top\n"
    assert [each.ref for each in read(KICAD + rows)] == ["*C1", "C2"]


def test_units_may_stand_in_a_row_of_their_own():
    (part,) = read(KICAD + ",,,[mil],[mil],deg,\nC1,1u,C_0603,1000,500,90,top\n")
    assert pose(part) == ("C1", 25.4, 12.7, 90, "top")


def test_a_mirrored_angle_tells_the_bottom():
    parts = read("Part,X (mm),Y (mm),Orientation\nC1,1,2,R90\nC2,4,2,MR90\n")
    assert list(map(pose, parts)) == [("C1", 1, 2, 90, "top"), ("C2", 4, 2, 90, "bottom")]


def test_three_decimals_of_a_mil_are_no_thousands():
    assert read(ALTIUM + "C1 1u TopLayer 0402 500.000 50.000 0")[0].y_mm == 1.27
