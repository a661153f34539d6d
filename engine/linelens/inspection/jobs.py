"""What goes into the pipeline and what comes out. Both cross process boundaries."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from linelens.plugin.inspector import Report, error_report


class Payload(NamedTuple):
    """One view as it was sent: an image file, or raw pixels if it has an encoding."""

    data: bytes | memoryview
    encoding: str | None = None
    width: int | None = None
    height: int | None = None


class Job(NamedTuple):
    views: Mapping[str, Payload]
    expect: Mapping[str, Any]


class Look(NamedTuple):
    """How one view looked."""

    view: str
    light: float
    focus: float
    scale: float
    """At which it was decoded. `focus` means something else at another."""


class Answer(NamedTuple):
    expect: Mapping[str, Any]
    """The expectation that the inspection applied."""
    report: Report
    looks: tuple[Look, ...] | None = None
    """Of a sample of a station's frames."""
    region: tuple[int, int, int, int] | None = None
    """Where the inspection's region lay, in the pixels of the frame as sent."""


def missing_views_report(missing: Iterable[str]) -> Report:
    names = ", ".join(view or "(unnamed)" for view in missing)
    return error_report("missing-view", f"views that did not come: {names}")
