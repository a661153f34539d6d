"""Which pictures are to be learnt from, and which are kept back."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from linelens.sdk import LinelensError, read_text
from linelens_plugins.assembly_detect.annotations.layout import Layout, split_in
from linelens_plugins.assembly_detect.annotations.model import Marked

_ORDER = ("train", "val", "test")
_LIST = re.compile(r"(autosplit_)?(train|val|valid|validation|test)", re.IGNORECASE)


class Splits:
    """By `data.yaml`; else by a picture's folder, a list such as `val.txt`, or its annotation."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._stated: dict[Path, set[str]] = defaultdict(set)
        self._listed: dict[Path, set[str]] = defaultdict(set)
        source, table = layout.data_yaml
        for key, entries in table.items():
            if _LIST.fullmatch(key) and entries not in ("", "null", "~"):
                for entry in entries if isinstance(entries, list) else [entries]:
                    for picture in self._pictures_at(
                        source, str(table.get("path", "")), str(entry)
                    ):
                        self._stated[picture].add(str(split_in(key)))
        for path in layout.files(".txt"):
            if _LIST.fullmatch(path.stem) and not layout.index.with_stem(path.stem):
                for picture in self._pictures_in(path):
                    self._listed[picture].add(str(split_in(path.stem)))

    def divide(self, pictures: Sequence[Marked]) -> list[list[Marked]]:
        """To train, to validate and to test on. What is in two of them counts for the first."""
        splits: dict[str | None, list[Marked]] = {name: [] for name in (*_ORDER, None)}
        for each in pictures:
            splits[self._split_of(each)].append(each)
        if any("train" in names for names in self._stated.values()):
            unused = (each.file for each in splits[None])
            self._layout.tell(
                f"left out, since {self._layout.data_yaml[0].name} has them in no split", unused
            )
        else:
            splits["train"] = splits[None] + splits["train"]
        return [splits[name] for name in _ORDER]

    def _split_of(self, marked: Marked) -> str | None:
        if stated := self._stated.get(marked.file):
            return min(stated, key=_ORDER.index)
        return (
            self._layout.split_of(marked.file)
            or min(self._listed.get(marked.file, ()), key=_ORDER.index, default=None)
            or split_in(marked.facts.get("subset") or "")
            or self._layout.split_of(marked.source)
        )

    def _pictures_at(self, source: Path, base: str, entry: str) -> list[Path]:
        """The path may be another machine's, or start with a `..` that Roboflow puts before it."""
        parts = [each for each in re.split(r"[\\/]", f"{base}/{entry}") if each not in ("", ".")]
        tails = (source.parent.joinpath(*parts[at:]) for at in range(len(parts) or 1))
        for path in (Path(os.path.normpath(each)) for each in tails):
            if path.is_relative_to(self._layout.root) and path.exists():
                if path.is_file():
                    return list(self._pictures_in(path))
                return [each for each in self._layout.pictures if each.is_relative_to(path)]
        if entry.lower().endswith(".txt"):
            raise LinelensError(f"{source} names the list {entry}, which is not there")
        self._layout.tell(f"{source.name} names a folder that is not there", [entry])
        return []

    def _pictures_in(self, listing: Path) -> Iterator[Path]:
        layout, absent = self._layout, []
        for name in filter(str.strip, read_text(listing).splitlines()):
            if not (found := layout.index.named(name.strip().strip('"'))):
                absent.append(name)
            yield from found
        if layout.folder == layout.root:
            layout.tell(f"{listing.name} names pictures that are not there", absent)
