"""What a program says of a part or a place."""

from dataclasses import dataclass, field

from linelens_plugins.assembly_detect.placements.geometry import Box

FAILS_FROM = 1.5
"""A score is 1 at its limit. From there to here a call is a review."""


@dataclass(frozen=True)
class Call:
    label: str
    score: float
    box: Box
    part: int | None = None
    detail: str = ""
    measurements: dict[str, float] = field(default_factory=dict)
