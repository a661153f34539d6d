"""The classes of pictures, where a labelling tool exports them as a list and not as folders."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from linelens.base.errors import LinelensError, describe
from linelens.data.tables import decode_tables
from linelens.data.text import read_bytes, read_text

Listed = Iterator[tuple[str, list[str]]]
"""Each picture's name as it is written, with the classes that it was given."""

_FLAG = re.compile(r"\+?(?:(?P<set>0*1|true)|0*|false)(?:[.,]0*)?(?:e\+?0+)?", re.IGNORECASE)
_FILE_COLUMNS = ("filename", "file", "image")
_CLASS_COLUMNS = ("choice", "class", "label")


def read_class_list(path: Path) -> list[tuple[str, list[str]]]:
    """Empty for a file that is something else."""
    read = {".csv": _table, ".json": _label_studio, ".xml": _cvat}.get(path.suffix.lower())
    try:
        listed = list(read(path)) if read else []
    except (ValueError, LookupError, TypeError, AttributeError, ElementTree.ParseError) as error:
        raise LinelensError(f"cannot read the classes in {path}: {describe(error)}") from None
    return listed if any(classes for _, classes in listed) else []


def _table(path: Path) -> Listed:
    """Label Studio's has a column of classes. Roboflow's has a column of 0 and 1 for each."""
    known = (*_FILE_COLUMNS, *_CLASS_COLUMNS)
    try:
        table, *_ = decode_tables(read_bytes(path), lambda cell: cell.casefold() in known)
    except LinelensError as error:
        raise error.under(f"{path}: ") from None
    rows = (row.cells for row in table.rows if any(row.cells) and row.cells[0][:1] != "#")
    header = next((row for row in rows if {it.casefold() for it in row} & {*_FILE_COLUMNS}), [])
    columns = [cell.casefold() for cell in header]
    if "xmin" in columns:  # Boxes.
        return
    for row in rows:
        cells = dict(zip(columns, row, strict=False))
        if not (file := next((cells[key] for key in _FILE_COLUMNS if key in cells), "")):
            continue
        if row == header:
            continue
        if path.name.casefold() == "_classes.csv":
            flags = zip(header, row, strict=False)
            yield (
                file,
                [it for it, on in flags if it.casefold() not in _FILE_COLUMNS and _is_set(on)],
            )
        else:
            given = next((cells[key] for key in _CLASS_COLUMNS if key in cells), "")
            yield file, _choices(json.loads(given) if given.startswith(("{", "[")) else given)


def _is_set(cell: str) -> bool:
    if not (flag := _FLAG.fullmatch(cell)):
        raise ValueError(f"{cell!r} is neither 0 nor 1")
    return bool(flag["set"])


def _label_studio(path: Path) -> Listed:
    tasks = json.loads(read_text(path))
    for task in tasks if isinstance(tasks, list) else ():
        if not isinstance(task, dict):
            return
        if "data" in task:
            done = [each for each in task.get("annotations", ()) if not each.get("was_cancelled")]
            values = (
                result["value"] for each in done for result in each["result"] if "value" in result
            )
            file = task["data"].get("image") or next(iter(task["data"].values()))
            yield file, [choice for value in values for choice in _choices(value)]
        elif "image" in task:  # The short form, JSON-MIN.
            yield (
                task["image"],
                _choices(next((task[it] for it in _CLASS_COLUMNS if it in task), "")),
            )


def _choices(given: object) -> list[str]:
    if isinstance(given, dict):
        return list(given.get("choices", ()))
    return [given] if isinstance(given, str) and given else []


def _cvat(path: Path) -> Listed:
    for image in ElementTree.fromstring(read_text(path).strip()).findall("image"):
        yield image.attrib["name"], [tag.attrib["label"] for tag in image.findall("tag")]
