"""Labelled frames, and the ordinary dataset that they make."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from linelens.data.datasets import LABELS, Example, is_clutter, read_classes
from linelens.data.labelled_files import read_labels
from linelens.data.labels import find_label
from linelens.imaging.pictures import decode_file, encode_picture
from linelens.imaging.quality import halve
from linelens.plugin.inspector import DatasetKind

REVIEWED = re.compile(r"review-(?P<row>\d+)-(?P<verdict>[0-9a-f]+)")
"""The name of a lesson that an operator gave."""
_LONGEST_CLASS_BYTES = 200


class Lesson(NamedTuple):
    name: str
    """Of its files. Never a sender's or an operator's text."""
    label: str
    files: Mapping[str, tuple[bytes, str]]
    """By view, the bytes and the suffix."""

    def shrunk(self, enough_pixels: int | None) -> "Lesson":
        """To what its inspector looks at."""
        if enough_pixels is None:
            return self
        files = dict(self.files)
        for view, (data, _) in self.files.items():
            decoded = decode_file(data, enough_pixels)
            picture = halve(decoded.picture, enough_pixels)
            if decoded.scale > 1 or picture.shape != decoded.picture.shape:
                files[view] = encode_picture(picture), ".jpg"
        return self._replace(files=files)


def read_dataset(dataset: Path, kind: DatasetKind, views: Sequence[str]) -> list[Example]:
    if kind == "text":
        return [row.example for row in read_labels(dataset, "train")]
    examples = read_classes(dataset, "train", views)
    return [each for each in examples if set(each.files) == set(views or [""])]


def write_dataset(
    lessons: Iterable[Lesson], out: Path, kind: DatasetKind, classes: Sequence[str]
) -> Counter[str]:
    """Counts the reviewed lessons by label. A class keeps the spelling that it first had."""
    known, rows, reviewed = list(map(_folder_name, classes)), [], Counter[str]()
    for name, label, files in lessons:
        folder = out / "train"  # So that a class may be called `test`.
        if kind == "classes":
            label = find_label(_folder_name(label), known) or _folder_name(label)
            known += [] if label in known else [label]
            folder /= label
        folder.mkdir(parents=True, exist_ok=True)
        for view, (data, suffix) in files.items():
            file = folder / (".".join(filter(None, (name, view))) + suffix)
            file.write_bytes(data)
            rows.append((file.name, _as_cell(label)))
        reviewed.update([label] if REVIEWED.fullmatch(name) else [])
    if kind == "text" and rows:
        with (out / "train" / LABELS).open("w", encoding="utf-8-sig", newline="") as table:
            csv.writer(table).writerows([("file", "text"), *rows])
    return reviewed


def _folder_name(label: str) -> str:
    name = re.sub(r"[/\\\x00-\x1f]", "-", label.strip())
    name = name.encode(errors="replace")[:_LONGEST_CLASS_BYTES].decode(errors="ignore")
    return f"_{name}" if not name or is_clutter(name) else name


def _as_cell(text: str) -> str:
    """A spreadsheet must take it neither for a formula nor for a number."""
    return text if text[:1].isalpha() else f"'{text}"
