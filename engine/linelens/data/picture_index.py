"""Finds a picture by the name that a labelling tool wrote for it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote

from linelens.base.errors import LinelensError

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio puts one before each name.


class PictureIndex:
    """A name may be a path on another machine or a URL, percent-encoded or in another case."""

    def __init__(self, pictures: Iterable[Path]) -> None:
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for picture in pictures:
            self._by_stem[_plain(picture.stem)].append(picture)

    def with_stem(self, stem: str) -> list[Path]:
        """All whose name, less its ending, is this."""
        plain = _plain(stem)
        found = self._by_stem.get(plain) or self._by_stem.get(_UPLOAD_PREFIX.sub("", plain), [])
        return [each for each in found if each.stem == stem] or found

    def named(self, written: str) -> list[Path]:
        """All that fit `written` equally well, and best. Its ending may be left out."""
        *folders, name = re.split(r"[\\/]|\?d=", unquote(written.strip()))
        stem, _, ending = name.partition("?")[0].rpartition(".")
        found = [it for it in self.with_stem(stem) if it.suffix[1:].lower() == ending.lower()]
        shared = {it: _same_end(folders, it.parent.parts) for it in found or self.with_stem(name)}
        most = max(shared.values(), default=0)
        return [each for each, count in shared.items() if count == most]

    def find(self, written: str, source: Path) -> Path:
        """The one picture that `source` means."""
        if len(found := self.named(written)) != 1:
            problem = f"which may be {found[0]} or {found[1]}" if found else "which is not there"
            raise LinelensError(f"{source} names {written}, {problem}")
        return found[0]


def _plain(name: str) -> str:
    return normalize("NFC", unquote(name)).casefold()


def _same_end(some: Sequence[str], others: Sequence[str]) -> int:
    pairs = zip(reversed(some), reversed(others), strict=False)
    return len(list(takewhile(lambda pair: _plain(pair[0]) == _plain(pair[1]), pairs)))
