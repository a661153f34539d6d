"""Reads a dataset's labels.csv, as spreadsheets and people save it."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from linelens.base.errors import LinelensError
from linelens.data.datasets import LABELS, PICTURE_SUFFIXES, Example, split_folders
from linelens.data.tables import Row, Table, decode_tables
from linelens.data.text import read_bytes

_COLUMN_NAMES = dict.fromkeys(("filename", "image", "path"), "file")
_COLUMN_NAMES |= dict.fromkeys(("label", "marking"), "text")
# How spreadsheets are made to keep the zero of 010.
_KEPT_AS_TEXT = re.compile(r"""="(.*)"|'(.*)""")


@dataclass(frozen=True)
class LabelledFile:
    file: Path
    cells: Mapping[str, str]
    """By column, in lower case; `text` is always there. Cells are never read as numbers."""
    place: str
    """The table and line, for messages."""

    @property
    def example(self) -> Example:
        return Example(self.file.stem, {"": self.file}, self.cells["text"])


def read_labels(dataset: Path, split: Literal["train", "test"]) -> list[LabelledFile]:
    """The rows of a split, from a table in the split's folder or from one above the splits."""
    root, name = (dataset.parent, dataset.name) if dataset.is_file() else (dataset, LABELS)
    rows: list[LabelledFile] = []
    for folder in split_folders(root, split):
        if (folder / name).is_file():
            rows += _read_table(folder / name)
        elif (root / name).is_file():
            rows += (row for row in _read_table(root / name) if row.file.is_relative_to(folder))
        else:
            raise LinelensError(f"{folder} needs a {LABELS}, with the columns file and text")
    if not rows:
        raise LinelensError(f"{root / name} names no pictures to {split} on")
    return rows


def _read_table(path: Path) -> Iterator[LabelledFile]:
    data = read_bytes(path)
    try:
        header, records = _find_header(decode_tables(data, _tells_the_separator))
    except LinelensError as error:
        raise error.under(f"{path}: ") from None
    columns = _column_names(header)
    for line, record in records:
        place = f"{path}, line {line}"
        if not any(record) or record[0].startswith("#") or record == header:
            continue
        if any(record[len(columns) :]):
            raise LinelensError(f"{place}: more cells than columns; put | between lines of text")
        cells = dict(zip(columns, record, strict=False))
        if "text" not in cells or not cells.get("file"):
            raise LinelensError(f"{place}: a row needs a file and its text")
        if kept := _KEPT_AS_TEXT.fullmatch(cells["text"]):
            cells["text"] = kept[1] or kept[2] or ""
        yield LabelledFile(_find_picture(path.parent, cells["file"], place), cells, place)


def _find_header(tables: list[Table]) -> tuple[list[str], list[Row]]:
    """The header, which a table of two columns may lack, and the rows under it."""
    for table in tables:
        for index, (_, cells) in enumerate(table.rows):
            if {"file", "text"} <= set(_column_names(cells)):
                return cells, table.rows[index + 1 :]
            if len(cells) == 2 and _is_picture(cells[0]):
                return ["file", "text"], table.rows[index:]
    raise LinelensError("found no header with the columns file and text")


def _tells_the_separator(cell: str) -> bool:
    return _column_names([cell])[0] in ("file", "text") or _is_picture(cell)


def _is_picture(cell: str) -> bool:
    return cell.lower().endswith(tuple(PICTURE_SUFFIXES))


def _column_names(record: list[str]) -> list[str]:
    names = [re.sub(r"[\W_]", "", cell.casefold()) for cell in record]
    return [
        name if _COLUMN_NAMES.get(name) in names else _COLUMN_NAMES.get(name, name)
        for name in names
    ]


def _find_picture(folder: Path, name: str, place: str) -> Path:
    relative = name.replace("\\", "/")
    for file in (folder / relative, folder / "images" / relative):
        if os.path.isfile(file):  # noqa: PTH113 - Path.is_file raises on too long a name.
            return file
    raise LinelensError(f"{place}: there is no file {name!r} in {folder}")
