"""What a reference, a value and a footprint's name tell about a part."""

import re

from linelens_plugins.assembly_detect.design.model import Kind

_NO_PART_REF = re.compile(r"(?:fid|fd|mh|hole|logo|nt|kikit_\w+?)[-_]?\d*|.*\*\*.*")
_NO_PART = re.compile(
    r"fiducial|mount(?:ing)?.?(?:hole|pad)|^hole|tooling|logo|^symbol|oshw|test.?(?:point|pad)"
    r"|net.?tie|solder.?(?:jumper|bridge|wire)|^sj(?:$|[_\d])|^tp(?:$|[_-])|mouse.?bite"
    r"|tag.?connect|^tc20[35]0|edge.?pcb|pcb.?edge|card.?edge.?finger|jumper.?n[co](?![a-z])"
)
_EMPTY = re.compile(r"[_-]dn[pfi]$", re.IGNORECASE)
_CONNECTOR = re.compile(
    r"conn|header|socket|(?<![a-z])(?:hdr|usb|jst|idc|rj\d\d)|jack|hdmi|molex|terminal|micro.?sd"
)
_POLAR_CAPACITOR = re.compile(
    r"^cp[_\d-]|^c?pol|elec|elko|tant|^cap(?:ae|mp|pr)|eia-\d|case.?[a-e](?![a-z])|_bd\d|panasonic"
)
_EITHER_WAY = re.compile(r"pin.?(?:header|socket)|socket.?strip|^hdr|array|^res(?:ca|a)|crystal")
_BY_LETTERS: dict[str, Kind] = {
    **dict.fromkeys(("r", "rn", "ra", "rp"), "resistor"),
    **dict.fromkeys(("c", "ce", "ec"), "capacitor"),
    **dict.fromkeys(("led", "ld", "ds"), "led"),
    **dict.fromkeys(("d", "cr", "zd", "dz", "vd", "tvs"), "diode"),
    **dict.fromkeys(("u", "ic", "i", "q", "t", "tr", "vt", "da", "dd"), "ic"),
    **dict.fromkeys(("j", "p", "cn", "con", "jp", "xs", "xp"), "connector"),
}


def is_part(ref: str, value: str, footprint: str) -> bool:
    """False for fiducials, holes, logos, test points, net ties and bare jumpers."""
    name = footprint.casefold()
    is_test_point = _letters(ref) == "tp" and not re.search(r"\d{4}", name)
    named = _NO_PART.search(name) or re.match("fiducial|mounting.?hole|logo", value.casefold())
    return not (named or is_test_point or _NO_PART_REF.fullmatch(ref.casefold()))


def stays_empty(footprint: str) -> bool:
    return bool(_EMPTY.search(footprint))


def kind_of(ref: str, value: str, footprint: str, through_hole: bool) -> Kind:
    kind = _family(ref, value, footprint)
    return "through-hole" if through_hole and kind in ("resistor", "capacitor", "other") else kind


def is_polarised(ref: str, value: str, footprint: str, pins: int) -> bool:
    """`pins` is 0 where their number is not known."""
    kind, name = _family(ref, value, footprint), footprint.casefold()
    if kind == "capacitor":
        return bool(_POLAR_CAPACITOR.search(name) or _POLAR_CAPACITOR.search(value.casefold()))
    if kind in ("led", "diode", "ic"):
        return True
    if kind == "resistor":  # A network in one row has a common pin.
        return pins > 2 and (pins % 2 == 1 or bool(re.search("si[lp]", name)))
    if _EITHER_WAY.search(name):
        return bool(re.search("horizontal|angled|shroud", name))
    if kind == "connector" or re.search("batt|coin|buzz|speaker|dip", name):
        return True
    return pins != 2 and not re.fullmatch("l|fb|f|sw|s|btn|y", _letters(ref))


def _family(ref: str, value: str, footprint: str) -> Kind:
    name, kind = footprint.casefold(), _BY_LETTERS.get(_letters(ref), "other")
    if re.search("(?<![a-z])(?:chip)?led", name) or (kind == "diode" and "LED" in value.upper()):
        return "led"
    if re.search("potentiometer|trim", name):
        return "other"
    if kind in ("other", "ic") and _CONNECTOR.search(name) and "dip" not in name:
        return "connector"
    if kind == "other" and re.search("so[pt]|soic|qf[np]|dfn|bga", name):
        return "ic"
    return _BY_LETTERS[name[0]] if kind == "other" and re.match(r"[rcd]_?\d{4}", name) else kind


def _letters(ref: str) -> str:
    return re.split("[^a-z]", ref.casefold())[0]
