"""Where a dataset keeps its files, and which split each belongs to."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from linelens.sdk import find_examples, read_text

_SPLIT = re.compile(r"(?<![a-z])(train|val|test)(?:ing|id|idation|val)?(?![a-z])")
_SPLIT_FOLDER = re.compile(_SPLIT.pattern + r"[\d_-]*")
_PICTURE_FOLDERS = ("images", "jpegimages")


class Layout:
    """`folder` is the dataset's root, or a folder of it such as `images/train`."""

    def __init__(self, folder: Path) -> None:
        self.pictures = [_absolute(each.files[""]) for each in find_examples([folder])]
        self.folder = self._root = _absolute(folder)
        while (name := self._root.name.casefold()) in _PICTURE_FOLDERS or _is_split(name):
            self._root = self._root.parent
        self._listed = {
            Path(line.strip().replace("\\", "/")).stem: split
            for split in ("train", "val", "test")
            for parent in (self._root, self._root / "ImageSets" / "Main")
            if (parent / f"{split}.txt").is_file()
            for line in read_text(parent / f"{split}.txt").splitlines()
        }

    def files(self, *suffixes: str) -> list[Path]:
        """In the folder, and in the places above it where datasets keep their annotations."""
        found = _walk(self.folder)
        if self._root != self.folder:
            for entry in sorted(self._root.iterdir()):
                kept_there = entry.is_dir() and entry.name.casefold() in ("annotations", "labels")
                found += _walk(entry) if kept_there else [entry]
            found += [*self.folder.parent.iterdir(), *_walk(self.folder.parent / "labels")]
        chosen = (path for path in found if path.suffix.lower() in suffixes)
        return sorted({path for path in chosen if not path.name.startswith(".")})

    def split_of(self, path: Path) -> str | None:
        folders = path.relative_to(self._root).parts[:-1]
        return _split_in(" ".join(name for name in folders if _is_split(name.casefold())))

    def split_of_picture(self, picture: Path, source: Path) -> str | None:
        """By its folder, else by a list such as `test.txt`, else by its COCO file's name."""
        by_name = _split_in(source.stem) if source.suffix.lower() == ".json" else None
        return self.split_of(picture) or self._listed.get(picture.stem) or by_name

    def nearest(self, to: Path, among: Sequence[Path]) -> Path | None:
        """Of files with one name, that which belongs with `to`; never one of another split."""
        split = self.split_of(to) or (_split_in(to.stem) if to.suffix == ".json" else None)
        fitting = [each for each in among if not split or self.split_of(each) in (split, None)]
        return max(fitting, key=lambda each: len({*each.parts} & {*to.parts}), default=None)

    def companions(self, suffix: str) -> dict[Path, Path]:
        """For each picture that has one, the file with the same name and this suffix."""
        by_stem = defaultdict(list)
        for file in self.files(suffix):
            by_stem[file.stem].append(file)
        found = {picture: self.nearest(picture, by_stem[picture.stem]) for picture in self.pictures}
        return {picture: file for picture, file in found.items() if file}


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - `resolve` would follow links out of the set.


def _is_split(name: str) -> bool:
    return bool(_SPLIT_FOLDER.fullmatch(name))


def _split_in(text: str) -> str | None:
    names = _SPLIT.findall(text.casefold())
    return str(names[-1]) if names else None


def _walk(top: Path) -> list[Path]:
    return [Path(folder, name) for folder, _, names in os.walk(top) for name in names]
