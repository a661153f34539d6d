"""Where a dataset keeps its files, and which picture each annotation belongs to."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from linelens.sdk import LinelensError, PictureIndex, find_examples, name_left_out, read_text

_SPLIT = re.compile(r"(?<![a-z])(train|val|test)(?:ing|id|idation|val)?(?![a-z])")
_SPLIT_FOLDER = re.compile(rf"(?:obj_)?{_SPLIT.pattern}(?:_data|[\d_-]*)")
_PICTURE_FOLDERS = ("images", "jpegimages")
_ANNOTATION_FOLDERS = ("annotations", "labels")
_YAML = (".yaml", ".yml")


class Layout:
    """`dataset` is the root, its `data.yaml`, or a folder of it such as `images/train`."""

    def __init__(self, dataset: Path) -> None:
        self._chosen = _absolute(dataset) if dataset.suffix in _YAML and dataset.is_file() else None
        folder = dataset.parent if self._chosen else dataset
        self.pictures = [_absolute(each.files[""]) for each in find_examples([folder])]
        self.index = PictureIndex(self.pictures)
        self.folder = self.root = _absolute(folder)
        while (name := self.root.name.casefold()) in _PICTURE_FOLDERS or _is_split(name):
            self.root = self.root.parent

    def files(self, *suffixes: str) -> list[Path]:
        return [path for path in self._files if path.suffix.lower() in suffixes]

    def tell(self, what: str, things: Iterable[Path | str]) -> None:
        name_left_out(self.folder, what, things)

    @cached_property
    def data_yaml(self) -> tuple[Path, dict[str, Any]]:
        """Ultralytics' description of the set. Every value is text, so 0402 stays 0402."""
        found = sorted(self.files(*_YAML), key=lambda path: (len(path.parts), path.stem != "data"))
        for path in [self._chosen] if self._chosen else found:
            try:
                table = yaml.load(read_text(path), yaml.BaseLoader)
            except yaml.YAMLError as error:
                raise LinelensError(f"{path}: {error}") from None
            if isinstance(table, dict) and table.keys() & {"names", "nc"}:
                return path, table
        return self.root, {}

    def split_of(self, path: Path) -> str | None:
        """By its folder, or by the name of a file that describes many pictures."""
        folders = path.relative_to(self.root).parts[:-1]
        by_folder = split_in(" ".join(name for name in folders if _is_split(name.casefold())))
        return by_folder or (split_in(path.stem) if path.suffix.lower() == ".json" else None)

    def find(self, name: str, source: Path) -> Path | None:
        """The picture that `source` names. None only if it may lie in another split's folder."""
        if len(found := self._nearest(source, self.index.named(name))) > 1:
            raise LinelensError(f"{source} names {name}, which may be {found[0]} or {found[1]}")
        if not found and source.is_relative_to(self.folder):
            raise LinelensError(f"{source} names {name}, which is not in {self.folder}")
        return found[0] if found else None

    def companions(self, files: Sequence[Path]) -> dict[Path, Path]:
        """For each picture, the one of `files` that has its name. Strays are named."""
        own: dict[Path, Path] = {}
        places = {self._place(picture) for picture in self.pictures}
        for file in files:
            namesakes = self.index.with_stem(file.stem)
            if (place := self._place(file)) in places and place:
                namesakes = [each for each in namesakes if self._place(each) == place]
            found = self._nearest(file, namesakes)
            if len({each.parent for each in found}) > 1:
                raise LinelensError(f"{file} may belong to {found[0]} or to {found[-1]}")
            for picture in found:
                rivals = own.get(picture, file), file
                own[picture] = max(rivals, key=lambda each: self._nearness(each, picture))
        if own or any(file.suffix == ".txt" for file in files):  # An XML file may be anything.
            splits, used = {self.split_of(each) for each in self.pictures}, set(own.values())
            ours = (it for it in files if self.folder == self.root or self.split_of(it) in splits)
            self.tell("left out, since they match no picture", set(ours) - used)
        return own

    @cached_property
    def _files(self) -> list[Path]:
        """In the folder, and in the places above it where datasets keep their annotations."""
        found = _walk(self.folder)
        if self.root != self.folder:
            for entry in self.root.iterdir():
                kept_there = entry.is_dir() and entry.name.casefold() in (
                    *_ANNOTATION_FOLDERS,
                    "imagesets",
                )
                found += _walk(entry) if kept_there else [entry]
            found += [*self.folder.parent.iterdir(), *_walk(self.folder.parent / "labels")]
        return sorted({path for path in found if not path.name.startswith(".")})

    def _place(self, path: Path) -> tuple[str, ...]:
        """Its folders, less those that only tell pictures from annotations."""
        names = (name.casefold() for name in path.relative_to(self.root).parts[:-1])
        return tuple(it for it in names if it not in _PICTURE_FOLDERS + _ANNOTATION_FOLDERS)

    def _nearness(self, file: Path, picture: Path) -> tuple[bool, int]:
        here, there = self._place(file), self._place(picture)
        return here == there, len({*here} & {*there})

    def _nearest(self, to: Path, among: Sequence[Path]) -> list[Path]:
        """Of pictures with one name, those that belong with `to`; never one of another split."""
        split = self.split_of(to)
        fitting = [each for each in among if not split or self.split_of(each) in (split, None)]
        ranks = {it: (self.split_of(it) == split, *self._nearness(to, it)) for it in fitting}
        best = max(ranks.values(), default=None)
        return [each for each in fitting if ranks[each] == best]


def split_in(text: str) -> str | None:
    names = _SPLIT.findall(text.casefold())
    return str(names[-1]) if names else None


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - `resolve` would follow links out of the set.


def _is_split(name: str) -> bool:
    return bool(_SPLIT_FOLDER.fullmatch(name))


def _walk(top: Path) -> list[Path]:
    return [Path(folder, name) for folder, _, names in os.walk(top) for name in names]
