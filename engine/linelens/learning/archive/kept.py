"""Frames as they were sent, one file each, named by their row in the journal.

    kept/<shelf>/<row // 1000>/<row>   a line of JSON, then the bytes of each view

A file appears by rename and holds a checksum, so even after a power cut it is whole or absent.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from pydantic import BaseModel, ValidationError
from xxhash import xxh3_64

from linelens.inspection.jobs import Payload
from linelens_contracts import FrameHeader
from linelens_contracts.wire import MAX_PAYLOAD_BYTES

Shelf = Literal["small", "sample", "faults"]
"""Small pictures of passes; passes and errors; fails and reviews."""
SHELVES: tuple[Shelf, ...] = ("sample", "faults")
"""Those that hold frames as they were sent. The first is the first to go."""
ALL_SHELVES: tuple[Shelf, ...] = get_args(Shelf)
_ROWS_A_FOLDER = 1000


class Kept(NamedTuple):
    station: str
    recipe: str
    header: FrameHeader
    views: Mapping[str, Payload]
    scales: Mapping[str, float] = {}
    """Of a small picture: the pixels of the frame as sent, per pixel of each view."""


class Label(BaseModel):
    station: str
    recipe: str
    header: FrameHeader
    views: dict[str, tuple[int, str | None, int | None, int | None]]
    """Size, encoding, width and height."""
    checksum: int
    scales: dict[str, float] = {}


def kept_folder(home: Path) -> Path:
    return home / "kept"


def kept_path(home: Path, shelf: Shelf, row: int) -> Path:
    return kept_folder(home).joinpath(shelf, str(row // _ROWS_A_FOLDER), str(row))


def kept_views(home: Path, row: int) -> dict[str, Payload]:
    """None at all, if the frame is not kept."""
    return dict(kept.views) if (kept := read_kept(home, row)) else {}


def is_kept(home: Path, row: int) -> bool:
    """Quick, for thousands at a time."""
    names = (f"{home}/kept/{shelf}/{row // _ROWS_A_FOLDER}/{row}" for shelf in SHELVES[::-1])
    return any(os.access(name, os.F_OK) for name in names)


def kept_label(home: Path, row: int, shelves: Sequence[Shelf] = SHELVES) -> Label | None:
    """Without reading its pictures."""
    for shelf in shelves:
        with suppress(OSError, ValidationError), kept_path(home, shelf, row).open("rb") as file:
            return Label.model_validate_json(file.readline())
    return None


def read_kept(home: Path, row: int, shelves: Sequence[Shelf] = SHELVES) -> Kept | None:
    for shelf in shelves:
        with suppress(OSError, ValidationError), kept_path(home, shelf, row).open("rb") as file:
            label, views, checksum = Label.model_validate_json(file.readline()), {}, xxh3_64()
            for view, (size, encoding, width, height) in label.views.items():
                data = file.read(min(max(size, 0), MAX_PAYLOAD_BYTES))
                views[view] = Payload(data, encoding, width, height)
                checksum.update(data)
            if checksum.intdigest() == label.checksum and not file.read(1):
                return Kept(label.station, label.recipe, label.header, views, label.scales)
    return None


def as_parts(kept: Kept) -> list[bytes | memoryview]:
    """What its file holds."""
    checksum = xxh3_64()
    for payload in kept.views.values():
        checksum.update(payload.data)
    label = Label(
        station=kept.station,
        recipe=kept.recipe,
        header=kept.header,
        views={view: (len(each.data), *each[1:]) for view, each in kept.views.items()},
        checksum=checksum.intdigest(),
        scales=dict(kept.scales),
    )
    first = label.model_dump_json(exclude_defaults=True).encode() + b"\n"
    return [first, *(payload.data for payload in kept.views.values())]


def kept_files(home: Path, shelf: Shelf, newest_first: bool = False) -> Iterator[tuple[int, Path]]:
    """Each with its row. A folder is listed only once it is reached."""
    for _, folder in _numbered(kept_folder(home) / shelf, newest_first):
        yield from _numbered(folder, newest_first)


def _numbered(folder: Path, highest_first: bool) -> Iterator[tuple[int, Path]]:
    with suppress(OSError), os.scandir(folder) as entries:  # It may just have been shed.
        numbers = [int(each.name) for each in entries if each.name.isdecimal()]
        return ((n, folder / str(n)) for n in sorted(numbers, reverse=highest_first))
    return iter(())
