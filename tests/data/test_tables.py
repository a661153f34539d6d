import csv
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linelens.sdk import LinelensError, decode_tables, decode_text, read_table


def parts(*values):
    rows = (f"C{number},{value},C_0402,1.0,2.0,90,top\n" for number, value in enumerate(values))
    return "Ref,Val,Package,PosX,PosY,Rot,Side\n" + "".join(rows)


def cells(text, *headings):
    (table,) = decode_tables(text.encode(), headings.__contains__)
    return [row.cells for row in table.rows]


@given(st.text(st.characters(exclude_characters="\0\ufeff", exclude_categories=["Cs"])))
def test_valid_utf8_is_utf8(text):
    assert decode_text(text.encode()) == decode_text(text.encode("utf-8-sig")) == text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-8", parts("Doë Nütô")),
        ("utf-8", parts("10µF\0")),
        ("utf-16", parts("100µF")),
        ("utf-16-le", parts("10k")),
        ("cp1252", parts("100µF")),
        ("cp1252", parts(*["100µF"] * 50)),
        ("cp1252", parts(*["10k"] * 200, "100µF")),
        ("cp1252", parts("4.7µH", "10k ±1%", "90°", "Größe 2")),
        ("cp1252", "µW/cm²\n1;2\n3;4\n"),
        ("cp1251", parts("10 кОм", "Конденсатор керамический")),
        ("gbk", "位号,封装,X坐标,Y坐标,角度,层\nC1,0402,1,2,90,顶层\n"),
        ("gbk", parts("10kΩ ±1%", "贴片电容 100nF")),
    ],
    ids=lambda each: each[-36:],
)
def test_text_comes_back_as_windows_saved_it(encoding, text):
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("separator", ["\t", ";", "|", " ", "   "])
def test_decimal_commas_do_not_part_cells(separator):
    rows = [["1,5", "2,5", "-3,5"], ["4,5", "5", "6,25"]]
    assert cells("\n".join(map(separator.join, rows))) == rows


def test_headings_tell_the_separator_whatever_the_cells_hold():
    text = "Bill of materials, rev 2\nRef;Value\nR1,R2,R3;10 k 1 % 0402 50 V"
    assert cells(text, "Ref", "Value")[2] == ["R1,R2,R3", "10 k 1 % 0402 50 V"]


@given(
    st.lists(st.lists(st.text('1a.,;|"\n', max_size=5).map(str.strip), min_size=2, max_size=2)),
    st.sampled_from(",;|\t"),
)
def test_cells_come_back_as_written(rows, separator):
    csv.writer(file := io.StringIO(), delimiter=separator).writerows([["Ref", "Value"], *rows])
    assert cells(file.getvalue(), "Ref", "Value")[1:] == rows


@pytest.mark.parametrize("rest", ["R2,1k\nR3,2k\n", 'R2,"1k"\n'])
def test_an_open_quote_swallows_no_rows(rest):
    with pytest.raises(LinelensError, match="line 2: a quote is not closed"):
        cells(f'Ref,Value\nR1,"10k\n{rest}', "Ref", "Value")


def test_a_workbook_is_read_as_it_is_shown():
    book = openpyxl.Workbook()
    book.active["A2"], book.active["B2"] = 402, 1.5
    book.active["A2"].number_format = "0000"
    book.create_sheet("old").sheet_state = "hidden"
    book.save(file := io.BytesIO())
    (table,) = decode_tables(file.getvalue())
    assert table.rows == [(1, []), (2, ["0402", "1.5"])]


@pytest.mark.parametrize("path", [r"designs\top.csv", r"C:\Users\a.csv", r"d:\designs", r"a\b"])
def test_a_windows_path_in_double_quotes_is_named(path, tmp_path):
    (file := tmp_path / "c.toml").write_text(f'[a]\nfile = "{path}"')
    with pytest.raises(LinelensError, match="backslash"):
        read_table(file)
    file.write_text(f"file = '{path}'\ntext = \"LM358\\n2314\"")
    assert read_table(file) == {"file": path, "text": "LM358\n2314"}
