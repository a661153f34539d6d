"""Finds pictures and grids in the folders that users already have."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from unicodedata import normalize

from linelens.base.errors import LinelensError
from linelens.data.left_out import name_left_out
from linelens.data.picture_index import PictureIndex

InputKind = Literal["picture", "grid"]
PICTURE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp"}
)
SUFFIXES: Mapping[InputKind, frozenset[str]] = {
    "picture": PICTURE_SUFFIXES,
    "grid": PICTURE_SUFFIXES | {".csv", ".tsv", ".txt", ".xlsx", ".npy"},
}
LABELS = "labels.csv"

_TRAIN = ("train", "training")
_VALIDATION = ("val", "valid", "validation")
_TEST = ("test", "testing")
_UNREAD_SUFFIXES = frozenset({".heic", ".heif", ".avif", ".gif", ".dng", ".jp2", ".pgm", ".ppm"})
_NO_CLASS = ("unlabeled", "no_label")  # As Roboflow and CVAT call it.
_MASK_FOLDERS = ("mask", "masks")
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "__pycache__"})


@dataclass(frozen=True)
class Example:
    """The files of one frame, by view; a frame of one picture has the single view ""."""

    id: str
    files: Mapping[str, Path]
    label: str | None = None


def find_examples(
    paths: Iterable[Path], views: Sequence[str] = (), input: InputKind = "picture"
) -> list[Example]:
    """The frames in files and folders. A file that is named outright is taken whatever it is."""
    files: list[Path] = []
    for path in paths:
        if not path.exists():
            raise LinelensError(f"{path}: no such file or folder")
        found = _files_under(path, SUFFIXES[input]) if path.is_dir() else [path]
        if not found:
            raise LinelensError(f"{path}: there are no {input}s in this folder")
        files += found
    return _group(files, views)


def unread_pictures(folder: Path) -> list[Path]:
    """Those that `find_examples` passes over, such as a phone's HEIC files."""
    return _files_under(folder, _UNREAD_SUFFIXES)


def read_classes(
    root: Path, split: Literal["train", "test"], views: Sequence[str] | None = ()
) -> list[Example]:
    """The examples in `<class>/` folders, with or without `train/` and `test/` above them.

    In place of the folders, there may be a list as Roboflow, Label Studio or CVAT exports it.
    With `views=None`, suffixes count as views if every example has the same two or more.
    """
    by_label: dict[str, list[Path]] = defaultdict(list)
    for folder in split_folders(root, split):
        for file, label in (_in_class_folders(folder) or _in_class_lists(folder)).items():
            by_label[label].append(file)
    if not by_label:
        raise LinelensError(f"{root}: found no pictures in class folders, as in <class>/1.jpg")
    if views is None:
        views = _shared_suffixes([file for files in by_label.values() for file in files])
    return [each for label in sorted(by_label) for each in _group(by_label[label], views, label)]


def split_folders(root: Path, split: Literal["train", "test"]) -> list[Path]:
    """Where a dataset keeps a split. Training never gets a test folder."""
    if not root.is_dir():
        raise LinelensError(f"{root}: no such folder")
    folders = {folder.name.casefold(): folder for folder in _subfolders(root)}
    train, validation, test = (
        [folders[name] for name in names if name in folders]
        for names in (_TRAIN, _VALIDATION, _TEST)
    )
    if split == "test":
        return test or validation or train or [root]
    if test and not train:
        raise LinelensError(f"{root} has {test[0].name}/ but no train/; move the classes there")
    return train + validation if train else [root]


def is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name in _SYSTEM_FOLDERS or name.casefold() == LABELS


def _in_class_folders(folder: Path) -> dict[Path, str]:
    subfolders = _subfolders(folder)
    if [each.name.casefold() for each in subfolders] == ["images"] and _class_lists(folder):
        return {}
    found: dict[Path, str] = {}
    for each in subfolders:
        files = _files_under(each, PICTURE_SUFFIXES | _UNREAD_SUFFIXES)
        unread = [file for file in files if file.suffix.lower() in _UNREAD_SUFFIXES]
        name_left_out(folder, "left out, since only JPEG, PNG, BMP, TIFF and WebP are read", unread)
        files = [file for file in files if file.suffix.lower() in PICTURE_SUFFIXES]
        if each.name.casefold() in _NO_CLASS:
            name_left_out(folder, "left out, since they have no class", files)
        elif _holds_masks(each, files):
            name_left_out(folder, "left out, since it holds masks", [each])
        else:
            found |= dict.fromkeys(files, _text(each.name))
    if found:
        stems = {file.with_suffix("") for file in found}
        masks = [
            it
            for it in found
            if it.stem.endswith("_mask") and it.with_name(it.stem[:-5] or "_") in stems
        ]
        name_left_out(folder, "left out, since they are masks", masks)
        loose = (
            it
            for it in folder.iterdir()
            if it.suffix.lower() in PICTURE_SUFFIXES and not is_clutter(it.name)
        )
        name_left_out(folder, "left out, since they lie in no class folder", loose)
        for mask in masks:
            del found[mask]
    return found


def _holds_masks(folder: Path, files: Sequence[Path]) -> bool:
    """As in anomalib's sets. A class may be called `mask` too, for faults of the solder mask."""
    if (name := folder.name.casefold()) not in _MASK_FOLDERS or not files:
        return name == "ground_truth"
    from linelens.imaging.pictures import Undecodable, read_picture

    try:
        pixels = read_picture(files[0])
    except Undecodable:
        return False
    return bool(((pixels < 8) | (pixels > 247)).mean() > 0.98)


def _class_lists(folder: Path) -> dict[Path, list[tuple[str, list[str]]]]:
    from linelens.data.class_lists import read_class_list

    paths = (path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "~$")))
    return {path: listed for path in paths if path.is_file() and (listed := read_class_list(path))}


def _in_class_lists(folder: Path) -> dict[Path, str]:
    pictures = _files_under(folder, PICTURE_SUFFIXES)
    index, given = PictureIndex(pictures), dict[Path, set[str]]()
    for path, listed in _class_lists(folder).items():
        for name, classes in listed:
            given.setdefault(index.find(name, path), set()).update(map(str.strip, classes))
    found = {file: _text(min(classes)) for file, classes in given.items() if len(classes) == 1}
    found = {file: label for file, label in found.items() if label.casefold() not in _NO_CLASS}
    if given:
        rest = (each for each in pictures if each not in found)
        name_left_out(folder, "left out, since they have no class or more than one", rest)
    return found


def _subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and not is_clutter(path.name))


def _files_under(top: Path, suffixes: frozenset[str]) -> list[Path]:
    found: list[Path] = []
    visited: set[Path] = set()
    for folder, subfolders, names in os.walk(top, followlinks=True, onerror=_refuse_folder):
        if (real := Path(folder).resolve()) in visited:  # A link that leads back up.
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not is_clutter(name))
        files = (Path(folder, name) for name in sorted(names) if not is_clutter(name))
        found += (file for file in files if file.suffix.lower() in suffixes)
    return found


def _refuse_folder(error: OSError) -> None:
    raise LinelensError(f"cannot read {error.filename}: {error.strerror}")


def _text(name: str) -> str:
    """A file name as valid text, with accents spelt one way whichever system saved it."""
    return normalize("NFC", os.fsencode(name).decode(errors="replace"))


def _group(files: Iterable[Path], views: Sequence[str], label: str | None = None) -> list[Example]:
    """If "" is among several `views`, a file with no suffix joins those that have one."""
    declared = {view.casefold(): view for view in views if view}
    plain_joins = bool(declared) and "" in views
    frames: list[tuple[str, dict[str, Path]]] = []
    joining: dict[tuple[Path, str], dict[str, Path]] = {}
    for file in files:
        name, _, suffix = _text(file.stem).rpartition(".")
        view = declared.get(suffix.casefold()) if name else None
        if view is None and plain_joins:
            name, view = _text(file.stem), ""
        if view is None:
            frames.append((_text(file.stem), {"": file}))
            continue
        key = (file.parent, name)
        if key not in joining or view in joining[key]:
            joining[key] = {}
            frames.append((name, joining[key]))
        joining[key][view] = file
    return [Example(name, by_view, label) for name, by_view in frames]


def _shared_suffixes(files: Sequence[Path]) -> list[str]:
    suffixes: dict[tuple[Path, str], set[str]] = defaultdict(set)
    for file in files:
        name, _, suffix = _text(file.stem).rpartition(".")
        suffixes[file.parent, name].add(suffix.casefold())
    first = next(iter(suffixes.values()))
    shared = all(name and each == first for (_, name), each in suffixes.items())
    return sorted(first) if shared and len(first) > 1 else []
