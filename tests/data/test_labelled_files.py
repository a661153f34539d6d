import contextlib
import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linelens.sdk import LinelensError, read_labels

WANTED = [("a.jpg", "010"), ("b é.png", "LM358|2314")]


def dataset(folder, table, names=("a.jpg", "b é.png"), encoding="utf-8"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    (folder / "labels.csv").write_bytes(table.encode(encoding))
    return folder


def read(folder, split="train"):
    return [(row.file.name, row.cells["text"]) for row in read_labels(folder, split)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "table",
    [
        "file,text\na.jpg,010\nb é.png,LM358|2314\n",
        "sep=;\r\nFile;Text\r\na.jpg;010\r\n;\r\nb é.png;LM358|2314",
        "Lot 7, checked\n\ntext\tfile name\n010\ta.jpg\nLM358|2314\tb é.png\n",
        'file, text, note\n a.jpg, ="010"\n"b é.png", "LM358|2314", worn\n',
        "a.jpg,'010\rb é.png,LM358|2314\r",
    ],
)
def test_tables_are_read_as_people_save_them(tmp_path, table, encoding):
    assert read(dataset(tmp_path, table, encoding=encoding)) == WANTED


def test_training_never_gets_the_test_rows(tmp_path):
    table = "file,text\ntrain\\a.jpg,1\ntest/b.jpg,2\n"
    dataset(tmp_path, table, ("train/a.jpg", "test/b.jpg"))
    assert read(tmp_path, "train") == [("a.jpg", "1")]
    assert read(tmp_path, "test") == [("b.jpg", "2")]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file,text\nc.jpg,1\n", "line 2: there is no file 'c.jpg'"),
        ("file,text\na.jpg,LM358,2314\n", "line 2: more cells than columns"),
        ("file,text\na.jpg\n", "line 2: a row needs a file and its text"),
        ("file,text\n", "names no pictures"),
        ("one,two\n", "no header"),
    ],
)
def test_faults_are_named(tmp_path, table, message):
    with pytest.raises(LinelensError, match=message):
        read(dataset(tmp_path, table))


@given(st.lists(st.text('01.,;"E+|', max_size=6), min_size=1), st.sampled_from(",;\t"))
def test_text_comes_back_as_written(tmp_path_factory, texts, delimiter):
    folder = dataset(tmp_path_factory.mktemp("set"), "")
    with (folder / "labels.csv").open("w", newline="") as file:
        rows = [("file", "text"), *(("a.jpg", text) for text in texts)]
        csv.writer(file, delimiter=delimiter).writerows(rows)
    assert [text for _, text in read(folder)] == texts


@given(st.binary(max_size=200))
def test_any_bytes_give_rows_or_a_clear_error(tmp_path_factory, junk):
    folder = dataset(tmp_path_factory.mktemp("set"), "")
    (folder / "labels.csv").write_bytes(b"file,text\n" + junk)
    with contextlib.suppress(LinelensError):
        assert read(folder)
