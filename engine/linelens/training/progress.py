"""Tells the user how training is going, on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

import rich.progress
from rich.console import Console

Item = TypeVar("Item")

_SECONDS_BETWEEN_LINES = 10


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def track(items: Iterable[Item], title: str, total: int) -> Iterator[Item]:
    """A progress bar on a terminal; elsewhere, a line at the start and every few seconds."""
    console = Console(stderr=True)
    if console.is_terminal:
        yield from rich.progress.track(items, title, total=total, console=console)
        return
    say(f"{title}: 0 of {total}")
    started = last_line = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) - last_line >= _SECONDS_BETWEEN_LINES:
            left = (now - started) * (total - done) / done
            say(f"{title}: {done} of {total}, about {left:.0f} s left")
            last_line = now
