"""What design tools call their columns, and how they spell what is in them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from linelens.sdk import LinelensError
from linelens_plugins.assembly_detect.placements.model import Side, Unit

MM_PER: Mapping[Unit, float] = {"mm": 1, "mil": 0.0254, "inch": 25.4}

_UNIT = r"mm|millimet(?:er|re)s?|mils?|thou|inch(?:es)?|in"
_HEADING = re.compile(rf"(.*?)(?:(?<=[xy])({_UNIT})|(?<=[tne])deg(?:rees?)?)?")
_NUMBER = re.compile(rf'(?:m?r)?([-+]?[\d.,]*\d[\d.,]*(?:e[-+]?\d+)?)({_UNIT}|"|°|deg)?')
_STATED_UNIT = re.compile(
    r"\b(?:units?|measurements?|dimensions?|coordinates?|x.? ?y in)\b.*?"
    r"(?:\b(mm|millimet(?:er|re)s?|mils?|thou|inch(?:es)?)\b|[=:]\s*(in)\b)"
)
_OTHER_UNIT = re.compile(
    r"\bunits?(?: used)?\W+(cm|centimet\w+|[un\N{GREEK SMALL LETTER MU}]m|micro\w+|nanomet\w+)\b"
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
    "fit": ("fitted", "fit", "populate", "populated", "mounted", "present"),
    "variation": ("variation", "mount"),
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
# A spreadsheet writes TRUE and FALSE in its own language.
_YES = ("yes", "y", "true", "x", "✓", "✔", "ja", "wahr", "oui", "vrai", "si", "sí", "sì", "是")
_NO = ("no", "n", "false", "nein", "falsch", "non", "faux", "falso", "否")
_NUMBERED_FLAG = re.compile(r"\+?0*(1|0)(?:[.,]0*)?(?:e[-+]?0+)?")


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
    if other := _OTHER_UNIT.search(preamble.casefold()):
        raise LinelensError(f"its unit is {other[1]}; export it in mm, mil or inches")
    match = _STATED_UNIT.search(preamble.casefold())
    return _unit(match[1] or match[2]) if match else None


def read_side(cell: str) -> Side | None:
    return _SIDES.get(_letters(cell))


def read_mirror(cell: str) -> Side | None:
    word, flag = _letters(cell), read_flag(cell)
    if flag or word in ("m", "mirror"):
        return "bottom"
    return "top" if flag is False or not word else None


def read_flag(cell: str) -> bool | None:
    """None if it is neither yes nor no."""
    word = unicodedata.normalize("NFKC", cell).casefold().strip(" .")
    if number := _NUMBERED_FLAG.fullmatch(word):
        return number[1] == "1"
    return True if word in _YES else False if word in _NO else None


def is_fitted(cells: Mapping[str, str]) -> bool:
    leave, *fits, _ = texts = [
        cells.get(key, "").casefold() for key in ("leave", "fit", "variation", "value")
    ]
    marked = any(map(_NOT_FITTED.search, texts))
    return not (marked or read_flag(leave) or False in map(read_flag, fits))


def check_flags(cells: Mapping[str, str]) -> None:
    """A word that is not understood may well say that the place stays empty."""
    for key, plain in (("leave", ("", "-", "~")), ("fit", ("", "~", "install", "place"))):
        word = cells.get(key, "").casefold()
        known = word in (*plain, *_NAMES["fit"]) or _NOT_FITTED.search(word)
        if not known and read_flag(word) is None:
            raise LinelensError(
                f"{cells[key]!r} does not tell whether the part is fitted; write yes or no"
            )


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
