"""What goes into the pipeline and what comes out. Both cross process boundaries."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from linelens.plugin.inspector import Report, error_report
from linelens_contracts import FrameHeader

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
            return decode_raw(self.data, self.encoding, self.width, self.height, enough_pixels)
        return decode_file(self.data, enough_pixels)


class Claims(NamedTuple):
    """What a header says of the boards in its frame."""

    serial: str | None = None
    recipe: str | None = None
    serials: tuple[str, ...] = ()
    skip: tuple[int, ...] = ()

    @classmethod
    def of(cls, header: FrameHeader) -> "Claims":
        return cls(header.serial, header.recipe, header.serials, header.skip)


class Job(NamedTuple):
    views: Mapping[str, Payload]
    expect: Mapping[str, Any]
    claims: Claims | None = None
    """It may be left out if the header lists no boards, and no code is read."""

    @classmethod
    def of(cls, header: FrameHeader, views: Mapping[str, Payload], reads_codes: bool) -> "Job":
        needed = reads_codes or header.skip or header.serials
        return cls(views, header.expect, Claims.of(header) if needed else None)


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
    serial: str | None = None
    """The frame's, as a code gave it."""
    recipe: str | None = None
    """Another recipe, which a code chose. Nothing was inspected, and the report is an error."""


def missing_views_report(missing: Iterable[str]) -> Report:
    names = ", ".join(view or "(unnamed)" for view in missing)
    return error_report("missing-view", f"views that did not come: {names}")
