"""What goes into the pipeline and what comes out. Both cross process boundaries."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from linelens.plugin.inspector import Report, error_report

if TYPE_CHECKING:
    from linelens.imaging.pictures import Decoded


class Payload(NamedTuple):
    """One view as it was sent: an image file, or raw pixels if it has an encoding."""

    data: bytes | memoryview
    encoding: str | None = None
    width: int | None = None
    height: int | None = None

    def decoded(self, enough_pixels: int | None = None) -> "Decoded":
        from linelens.imaging.pictures import decode_file, decode_raw  # They are slow to import.

        if self.encoding:
            return decode_raw(self.data, self.encoding, self.width, self.height)
        return decode_file(self.data, enough_pixels)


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
