"""Tells the user what of a dataset was not used."""

import sys
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

_MOST_NAMED = 5


def name_left_out(folder: Path, what: str, things: Iterable[Path | str]) -> None:
    """One line on standard error, if there are any `things`."""
    names = sorted(
        str(each.relative_to(folder))
        if isinstance(each, Path) and each.is_relative_to(folder)
        else str(each)
        for each in set(things)
    )
    if names:
        more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
        _say_once(f"{folder}: {what}: {', '.join(names[:_MOST_NAMED])}{more}")


@lru_cache(maxsize=64)  # One command may read a dataset several times.
def _say_once(message: str) -> None:
    print(message.encode(errors="replace").decode(), file=sys.stderr, flush=True)
