"""The console: searches of a large journal, and what open pages cost the line."""

from collections.abc import Callable, Iterable

from benchmarks import console_history, console_load, console_review
from benchmarks.report import Row


def sections() -> dict[str, Callable[[], Iterable[Row]]]:
    return {
        "console-history": console_history.measure,
        "console-review": console_review.measure,
        "console-load": console_load.throughput,
        "console-shadow": console_load.with_a_shadow,
    }
