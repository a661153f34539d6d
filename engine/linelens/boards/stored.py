"""Reads a board's sites from the journal, whichever release wrote them."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import BaseModel, Field, TypeAdapter

from linelens.boards.site import Site, SiteFrame
from linelens_contracts import Outcome, SiteSummary, worst


class _EarlierFrame(BaseModel):
    frame: str
    n: int
    outcome: Outcome
    reason: str
    by: str = ""
    revision: int = 0


class _EarlierSite(BaseModel):
    """As journals of formats 2 and 3 have it."""

    summary: SiteSummary
    first_attempt: int
    count: int = 0
    names: list[str] = []
    challenge: bool = False
    heard: list[tuple[str, int]] = []
    frames: list[_EarlierFrame] = []
    """Those of the highest attempt that did not pass, or were decided on. Format 2 has none."""
    serial: str = ""

    def upgraded(self) -> Site:
        told = self.summary
        frames = list(self.frames)
        if not any(each.frame == told.frame or each.n == 0 for each in frames):
            alone = len(self.heard) == 1 or told.outcome is Outcome.PASS
            n = dict(self.heard).get(told.frame, 0) if alone else 0
            frames.insert(0, _EarlierFrame(n=n, **dict(told)))
        return Site(
            **self.model_dump(exclude={"summary", "frames"}),
            format=4,
            station=told.station,
            name=told.site,
            anonymous=self.count > 1 and told.site == told.frame,
            first_outcome=told.first_outcome,
            frames=[
                SiteFrame(
                    **dict(each),
                    attempt=told.attempt,
                    rank=told.attempt,
                    visit=0,
                    judged=told.outcome if each.by else each.outcome,
                )
                for each in frames
            ],
        )


_STORED: TypeAdapter[Site | _EarlierSite] = TypeAdapter(
    Annotated[Site | _EarlierSite, Field(union_mode="left_to_right")]
)


def read_sites(bodies: Iterable[str]) -> list[Site]:
    """Earlier releases kept a row for each spelling. A row of today's has taken those in."""
    present: dict[tuple[str, str], Site] = {}
    earlier: dict[tuple[str, str], Site] = {}
    for stored in map(_STORED.validate_json, bodies):
        if isinstance(stored, Site):
            present[stored.station, stored.key] = stored
            continue
        site = stored.upgraded()
        if (known := earlier.setdefault((site.station, site.key), site)) is not site:
            known.frames += site.frames
            known.heard += site.heard
            known.names += site.names
            known.count = max(known.count, site.count)
            known.challenge |= site.challenge
            known.first_attempt = min(known.first_attempt, site.first_attempt)
            known.first_outcome = worst([known.first_outcome, site.first_outcome])
    return list((earlier | present).values())
