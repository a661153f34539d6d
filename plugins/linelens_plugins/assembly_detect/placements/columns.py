"""What design tools call their columns, and how they spell what is in them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from linelens_plugins.assembly_detect.placements.model import Side, Unit

MM_PER: Mapping[Unit, float] = {"mm": 1, "mil": 0.0254, "inch": 25.4}

_UNIT = r"mm|millimet(?:er|re)s?|mils?|thou|inch(?:es)?|in"
_HEADING = re.compile(rf"(.*?)(?:(?<=[xy])({_UNIT})|(?<=[tne])deg(?:rees?)?)?")
_NUMBER = re.compile(rf'(?:m?r)?([-+]?[\d.,]*\d[\d.,]*(?:e[-+]?\d+)?)({_UNIT}|"|°|deg)?')
_STATED_UNIT = re.compile(
    r"\b(?:units?|measurements?|dimensions?|coordinates?|x.? ?y in)\b.*?"
    r"(?:\b(mm|millimet(?:er|re)s?|mils?|thou|inch(?:es)?)\b|[=:]\s*(in)\b)"
)
_PLACES = ("mid{}", "center{}", "centre{}", "symcenter{}", "pos{}", "location{}", "position{}",
           "sym{}", "symbol{}", "{}pos", "{}position", "{}loc", "{}location", "{}coord",
           "{}coordinate", "{}")  # fmt: skip
# Where a file has several of a kind, the earlier name wins. A column serves for one thing only.
_NAMES = {
    "ref": ("designator", "refdes", "ref", "reference", "referencedesignator", "refdesignator",
            "designators", "references", "refs", "referencedesignators", "partreference", "parts",
            "partid", "part", "name", "id"),
    "x": tuple(each.format("x") for each in _PLACES),
    "y": tuple(each.format("y") for each in _PLACES),
    "rotation": ("rotation", "rot", "angle", "orientation", "orient", "rotate", "symrotate"),
    "side": ("side", "layer", "tb", "topbottom", "boardside"),
    "mirror": ("mirror", "mirrored", "symmirror"),
    "value": ("val", "value", "compvalue", "comment", "designation", "parttype", "component"),
    "footprint": ("package", "footprint", "pattern", "partdecal", "decal", "symname", "symbolname",
                  "cellname", "pcbfootprint", "name"),
    "leave": ("dnp", "dnf", "dni", "donotpopulate", "donotfit", "donotplace", "nopop"),
    "fit": ("fitted", "fit", "populate", "populated", "mount", "mounted", "variation", "present"),
    "size_x": ("sizex", "xsize", "px"),
    "size_y": ("sizey", "ysize", "py"),
}  # fmt: skip
_SIDES: dict[str, Side] = dict.fromkeys(
    ("t", "top", "toplayer", "f", "front", "fcu", "topside"), "top"
)
_SIDES |= dict.fromkeys(
    ("b", "bot", "bottom", "bottomlayer", "back", "bcu", "bottomside"), "bottom"
)
_NOT_FITTED = re.compile(
    r"(?<![a-z\d])(?:dn[pfim]|do.?not.?(?:fit|populate|place|mount|install)|no.?pop"
    r"|not.?(?:fitted|populated|mounted))(?![a-z\d])"
    r"|^n\.?[cfmp]\.?$|^\d.*[/(]nc\)?$"  # Not after a space: `10 nF` is a value.
)
_REMARKS = ("config", "note", "notes", "remark", "remarks", "status", "assembly")
_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0")


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def split_heading(heading: str) -> tuple[str, Unit | None]:
    """`Center-X(mil)` is `centerx`, in mil."""
    match = _HEADING.fullmatch(_letters(heading))
    assert match
    return match[1], _unit(match[2])


def find_columns(headings: Iterable[str]) -> dict[str, int]:
    names = [split_heading(heading)[0] for heading in headings]
    columns: dict[str, int] = {}
    for key, known in _NAMES.items():
        places = (names.index(name) for name in known if name in names)
        if (free := next((at for at in places if at not in columns.values()), None)) is not None:
            columns[key] = free
    if "topbottom" in names and "description" in names:  # gEDA's word for the footprint.
        columns.setdefault("footprint", names.index("description"))
    return columns


def split_number(cell: str) -> tuple[str, Unit | None] | None:
    """The digits and the unit, or None if this is no number."""
    text = "".join(unicodedata.normalize("NFKC", cell).casefold().split())
    match = _NUMBER.fullmatch(text.replace("\N{MINUS SIGN}", "-"))
    return (match[1], _unit(match[2])) if match else None


def stated_unit(preamble: str) -> Unit | None:
    match = _STATED_UNIT.search(preamble.casefold())
    return _unit(match[1] or match[2]) if match else None


def read_side(cell: str) -> Side | None:
    return _SIDES.get(_letters(cell))


def read_mirror(cell: str) -> Side | None:
    word = _letters(cell)
    return "bottom" if word in ("m", "mirror", *_YES) else "top" if word in ("", *_NO) else None


def is_fitted(cells: Mapping[str, str]) -> bool:
    leave, fit, value = (cells.get(key, "").casefold() for key in ("leave", "fit", "value"))
    marked = any(map(_NOT_FITTED.search, (leave, fit, value)))
    return not (marked or leave in _YES or fit in _NO)


def fitted_by_fields(fields: Mapping[str, str]) -> bool:
    """For a part whose fields have any names, as in a KiCad board."""
    cells = [
        {key: text}
        for name, text in fields.items()
        for key in find_columns([name]) or (["value"] if _letters(name) in _REMARKS else [])
    ]
    return all(map(is_fitted, cells))


def _unit(word: str | None) -> Unit | None:
    if not word or word in ("°", "deg"):
        return None
    if word.startswith(("mm", "milli")):
        return "mm"
    return "mil" if word.startswith(("mil", "thou")) else "inch"
