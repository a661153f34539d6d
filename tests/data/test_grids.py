import io
import zipfile

import cv2
import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linelens.data.datasets import find_examples
from linelens.data.grids import decode_grid
from linelens.imaging.pictures import TooLarge, Undecodable

VALUES = np.random.default_rng(0).normal(24, 0.5, (5, 5)).round(2)
X, Y = [-60, -30, 0, 30, 60], [60, 30, 0, -30, -60]
ROWS = VALUES.tolist()
WITH_AXES = [["", *X], *([y, *row] for y, row in zip(Y, ROWS, strict=True))]
TITLE = [["UV meter 3", "", ""], ["Height", 400], ["Pitch", 51.4], []]


def csv(rows, delimiter=",", end="\n"):
    return "".join(delimiter.join(map(str, row)) + end for row in rows)


def xlsx(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        page = book.create_sheet()
        for row in rows:
            page.append([None if cell == "" else cell for cell in row])
    book.save(file := io.BytesIO())
    return file.getvalue()


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def read(file):
    return decode_grid(file.encode() if isinstance(file, str) else file)


def changed(row, column, cell, rows=ROWS):
    copy = [list(each) for each in rows]
    copy[row][column : column + 1] = cell
    return copy


PLAIN = {
    "commas": csv(ROWS),
    "decimal commas": csv(ROWS, ";", "\r\n").replace(".", ","),
    "quoted decimal commas": csv([[f'"{each}"'.replace(".", ",") for each in row] for row in ROWS]),
    "tabs in UTF-16": csv(ROWS, "\t").encode("utf-16"),
    "spaces": csv([["", *row] for row in ROWS], "  "),
    "title in a code page": ("Bestrahlungsstärke in mW/cm²\n" + csv(ROWS, ";")).encode("cp1252"),
    "title and footer": csv([*TITLE, *ROWS, [], ["Least", 23.1]]),
    "trailing separators": csv(ROWS, end=",\n"),
    "empty rows": csv([*ROWS[:2], [""] * 5, [], *ROWS[2:]]),
    "units in cells": csv([[f"{each} mW/cm²" for each in row] for row in ROWS], ";"),
    "numbered columns": csv([range(5), *ROWS]),
    "numbered both": csv([["", *range(1, 6)], *([n, *row] for n, row in enumerate(ROWS, 1))]),
    "named both": csv([["", *"ABCDE"], *([f"Row {n}", *row] for n, row in enumerate(ROWS))]),
    "workbook": xlsx([["Operator", "shift 2"]], [*TITLE, *(["", *row] for row in ROWS)]),
    "array": npy(VALUES),
    "array in column order": npy(np.asfortranarray(VALUES).astype(">f8")),
}
PLACED = {
    "blank corner": csv(WITH_AXES),
    "named corner": csv([*TITLE, *changed(0, 0, ["y/x"], WITH_AXES)], ";").replace(".", ","),
    "padded tabs": "Detector 4 of 6\n" + csv(WITH_AXES, "\t   "),
    "zero corner": csv(changed(0, 0, [0], WITH_AXES)),
    "millimetres": csv([["", *(f"x={x} mm" for x in X)], *WITH_AXES[1:]]),
    "workbook": xlsx([*TITLE, *WITH_AXES]),
    "array": npy(np.array(changed(0, 0, [np.nan], WITH_AXES))),
}


@pytest.mark.parametrize("form", PLAIN)
def test_readings_alone_are_the_same_however_saved(form):
    grid = read(PLAIN[form])
    assert grid.values.tolist() == ROWS
    assert (grid.x, grid.y, grid.from_camera) == (None, None, False)


@pytest.mark.parametrize("form", PLACED)
def test_coordinates_are_not_readings(form):
    grid = read(PLACED[form])
    assert (grid.values.tolist(), grid.x.tolist(), grid.y.tolist()) == (ROWS, X, Y)


def test_a_list_of_points_is_a_grid():
    points = [(y, x, VALUES[row, column]) for row, y in enumerate(Y) for column, x in enumerate(X)]
    grid = read(csv([["Y", "X", "mW/cm2"], *points]))
    assert (grid.values[::-1].tolist(), grid.x.tolist(), grid.y.tolist()) == (ROWS, X, Y[::-1])
    with pytest.raises(Undecodable, match="24 points do not fill"):
        read(csv(points[1:]))


def test_an_even_slope_of_readings_is_not_coordinates():
    ramp = np.add.outer(np.arange(5), np.arange(5)) * 4.0 + 10
    assert read(csv(ramp)).values.tolist() == ramp.tolist()


@pytest.mark.parametrize("save", [csv, xlsx])
@pytest.mark.parametrize("cell", ["", "n/a", "nan", "inf", "2_4", -0.5])
@pytest.mark.parametrize("row, column, name", [(0, 0, "A5"), (2, 3, "D7"), (4, 4, "E9")])
def test_a_bad_cell_is_named(save, cell, row, column, name):
    with pytest.raises(Undecodable, match=rf"cell {name} \(row {row + 5}, column {column + 1}\)"):
        read(save([*TITLE, *changed(row, column, [cell])]))


@pytest.mark.parametrize(
    "file, message",
    [
        (csv(changed(0, 4, [])), "E1 .* missing"),
        (csv([*ROWS[:4], ROWS[4][:1]]), "B5 .* missing"),
        (csv(changed(2, 4, [24, 24])), "F3 .* ragged"),
        (csv([["ERR"] * 5, *ROWS[1:]]), "A1 .* 'ERR'"),
        (csv([["ERR", *row[1:]] for row in ROWS]), "A1 .* 'ERR'"),
        (csv([*ROWS[:2], [""] * 5, *ROWS[3:]]), "A3 .* all of its row"),
        (csv([*ROWS[:4], [""] * 5]), "A5 .* all of its row"),
        (csv([[*row[:4], ""] for row in ROWS]), "E1 .* all of its column"),
        (csv(changed(2, 0, [-45], WITH_AXES)), "A4 .* out of order"),
        (csv(changed(3, 3, [""], WITH_AXES)), "D4 .* blank"),
        (npy(np.where(VALUES[1, 2] == VALUES, np.nan, VALUES)), "C2 .* 'nan'"),
        (npy(VALUES[0]), "not rows × columns"),
        (npy(np.array([[{}, 1]], object)), "holds object"),
        (npy(VALUES)[:-8], "cut short"),
        (xlsx(ROWS)[:-99], "not a whole XLSX"),
        (xlsx(ROWS, ROWS), "both hold a grid"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), r"\.xls"),
        (b"", "no table"),
    ],
    ids=lambda each: each if isinstance(each, str) and len(each) < 30 else "",
)
def test_a_damaged_file_says_how(file, message):
    with pytest.raises(Undecodable, match=message):
        read(file)


def test_what_would_unpack_too_large_is_refused():
    with zipfile.ZipFile(packed := io.BytesIO(xlsx(ROWS)), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings2.xml", bytes(40 << 20))
    far_cell = [[1, 2]] * 100 + [[""] * 16_000 + [1]]
    vast = npy(VALUES).replace(b"(5, 5), }" + b" " * 10, b"(500000, 500000), }")
    for file in (packed.getvalue(), xlsx(far_cell), vast, "1," * 2000 + "\n1" * 2000):
        with pytest.raises(TooLarge):
            read(file)


@settings(max_examples=300)
@given(st.lists(st.lists(st.sampled_from(["", "0", "1", "2", "-3", "9,5", "a", '"']), max_size=5)))
def test_any_table_is_a_grid_or_refused(rows):
    try:
        grid = read(csv(rows, ";"))
    except Undecodable:
        return
    assert grid.values.ndim == 2
    assert (grid.values >= 0).all()


def test_pictures_keep_their_depth():
    counts = np.random.default_rng(0).integers(2000, 2016, (20, 30), np.uint16)
    as_file = read(cv2.imencode(".png", counts)[1].tobytes())
    as_raw = decode_grid(counts.tobytes(), "Mono12", 30, 20)
    for grid in (as_file, as_raw):
        assert grid.values.tolist() == counts.tolist()
        assert (grid.from_camera, grid.saturated) == (True, 0)


@pytest.mark.parametrize("top, kind", [(255, np.uint8), (1023, np.uint16), (65520, np.uint16)])
def test_clipping_is_seen_in_any_one_colour(top, kind):
    pixels = np.full((10, 10, 3), top // 2, kind)
    pixels[:3, :, 0] = top
    assert read(cv2.imencode(".png", pixels)[1].tobytes()).saturated == 0.3


def test_a_folder_of_grids_leaves_out_its_labels(tmp_path):
    for name in ("a.CSV", "b.xlsx", "~$b.xlsx", "c.png", "labels.csv"):
        (tmp_path / name).touch()
    assert [each.id for each in find_examples([tmp_path], input="grid")] == ["a", "b", "c"]
