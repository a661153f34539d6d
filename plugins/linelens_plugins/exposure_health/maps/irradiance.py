"""The unit of a map's readings, from the text around them."""

import re
from unicodedata import normalize

import numpy as np

from linelens.sdk import Grid, LinelensError
from linelens_plugins.exposure_health.module import Floats

_MILLIWATTS = {"k": 1e6, "kilo": 1e6, "": 1e3, "m": 1, "milli": 1, "n": 1e-6, "nano": 1e-6}
_MILLIWATTS |= dict.fromkeys(("u", "\N{GREEK SMALL LETTER MU}", "micro"), 1e-3)
_SQUARE_CM = {
    "mm": 0.01,
    "millim": 0.01,
    "cm": 1,
    "centim": 1,
    "m": 1e4,
    "in": 6.4516,
    "ft": 929.03,
}
_UNIT = re.compile(
    rf"""(?P<number>[\d.][ ]?)?(?<![^\W\d_])(?:
        (?P<prefix>{"|".join(_MILLIWATTS)})[ -]?(?:w|watts?|(?P<dose>j|joules?))
        (?:[ ]?/[ ]?\(?|[ _]per[ _]|(?P<inverse>[ ]?[ _.*·⋅]?[ ]?))(?P<square>sq\.?[ ]?|square[ ])?
        (?P<length>{"|".join(_SQUARE_CM)})(?:et(?:er|re)s?|ch(?:es)?)?
        (?P<power>[ ]?(?:\^|\*\*)?[({{]?[-\N{{MINUS SIGN}}]?2|[^\w\s)\],;])?
      | (?P<light>lux|lx|lumens?|lm[ ]?/)
    )(?![^\W\d_])""",
    re.VERBOSE,
)
# Shares of the peak, a sensor's own counts, or power with no area: none tells how strong it is.
_NO_IRRADIANCE = re.compile(
    r"""\b(?:normali[sz]ed|relative)[ _](?:irrad|intens|to\b)\w*
      | \b(?:units?|irradiance|intensity|readings?|values?|power)(?:[ ]in[ ]|[ ]*[:=(\[][ ]*|[ ])
        (?:%|(?:percent|a\.?[ ]?u|arb|arbitrary|normali[sz]ed|relative|counts|m?v|m?w|watts)\b)""",
    re.VERBOSE,
)


def in_milliwatts_per_cm2(grid: Grid) -> Floats:
    factor = _milliwatts_per_cm2(normalize("NFKC", grid.title).casefold())
    if _may_be_grouped(grid.values, factor) and not grid.from_camera:
        raise LinelensError(
            "a comma or point in the readings may part their thousands; save them without that"
        )
    return grid.values * factor


def _may_be_grouped(values: Floats, factor: float) -> bool:
    """Whether 1,250 would make more sense as a whole number: in µW/cm², or beside a 980."""
    parted, whole = values[values % 1 != 0], values[values % 1 == 0]
    thousandths = np.allclose(parted, parted.round(3), rtol=0, atol=1e-9)
    if not len(parted) or not thousandths or parted.min() < 1 or values.max() >= 1000:
        return False
    return factor <= 0.001 or bool(parted.max() < 10 and (whole >= 100).any())


def _milliwatts_per_cm2(title: str) -> float:
    """What one unit of the readings is. With no unit named, they are in mW/cm²."""
    units = [it for it in _UNIT.finditer(title) if _is_unit(it)]
    # After a number, it is the unit of that number: a limit, a peak or a dose.
    named = [each for each in units if not each["number"]]
    if not named and (other := _NO_IRRADIANCE.search(title)):
        raise LinelensError(f"`{other[0]}` tells no irradiance; save the readings in mW/cm²")
    factors = {_factor(each): each[0] for each in named or units}
    if not named and 1 in factors:  # A dose may be quoted beside the peak.
        factors.pop(None, None)
    if None in factors:
        unit = factors[None].lstrip("0123456789. ")
        raise LinelensError(f"{unit} is no unit of UV irradiance; save the readings in mW/cm²")
    if len(factors) > 1 or (not named and factors.keys() - {1}):
        raise LinelensError(
            "it is not clear which unit the readings have; name it above them, as in `Unit: W/m2`"
        )
    return next(iter(factors), None) or 1


def _is_unit(found: re.Match[str]) -> bool:
    """With no stroke between them, as in `150 W mm`, two words are a unit only if squared."""
    return found["inverse"] is None or "2" in (found["power"] or "")


def _factor(unit: re.Match[str]) -> float | None:
    if unit["dose"] or unit["light"]:
        return None
    return round(_MILLIWATTS[unit["prefix"]] / _SQUARE_CM[unit["length"]], 9)
