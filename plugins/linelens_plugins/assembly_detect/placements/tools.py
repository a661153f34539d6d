"""What a file leaves unsaid, but the design tool that wrote it implies."""

import re
from dataclasses import dataclass
from pathlib import PurePath

from linelens_plugins.assembly_detect.placements.columns import split_heading
from linelens_plugins.assembly_detect.placements.model import BOTTOM_RULES, BottomRule, Side, Unit
from linelens_plugins.assembly_detect.placements.table import EAGLE, Listing

_SIDE_WORD = re.compile(r"(?<![a-z])(?:(top|front|mnt)|bottom|bot|back|mnb)(?![a-z])")


@dataclass(frozen=True)
class Habits:
    units: tuple[Unit, ...] = ()
    """The likeliest first."""
    bottom_rules: tuple[BottomRule, ...] = BOTTOM_RULES


def habits_of(listing: Listing, file_name: str) -> Habits:
    names = {split_heading(heading)[0] for heading in listing.headings}
    remarks = listing.remarks.casefold()
    is_fusion = names == {"name", "x", "y", "angle", "value", "package"}
    if listing.headings is EAGLE or is_fusion or "screaming circuits" in remarks:
        is_metric = PurePath(file_name.casefold()).suffix in (".mnt", ".mnb")
        return Habits(("mm",) if is_metric else (), ("from-below",))
    if names >= {"ref", "posx", "posy", "rot", "side"}:
        return Habits(("mm", "inch"), ("kicad",))
    if (
        "altium designer" in remarks
        or names >= {"designator", "centerx"}
        or names >= {"tb", "padx"}
    ):
        return Habits((), ("kicad",))
    if names >= {"designator", "midx", "midy", "layer"} and not names & {"refx", "padx"}:
        # JLCPCB's columns. Its plugins turn the angles; a KiCad file with new headings does not.
        return Habits(("mm",), ("kicad", "from-below"))
    return Habits()


def side_by_name(name: str) -> Side | None:
    """By the last word for a side in a file's or a sheet's name: a product's name may have one."""
    words = _SIDE_WORD.findall(name.casefold())
    return ("top" if words[-1] else "bottom") if words else None
