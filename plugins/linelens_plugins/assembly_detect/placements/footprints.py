"""Tells a part's shape from its footprint's name, as the common libraries spell them.

A shape lies as KiCad's libraries draw it, about the middle of its pads. Pads are typical ones.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from linelens_plugins.assembly_detect.placements.geometry import Box, Pad, box_around, placing

_N = r"(\d{1,3}(?:\.\d+)?)"
_CHIPS = {  # The inch code, and the metric one: length and width in tenths of a millimetre.
    "01005": "0402", "0201": "0603", "0402": "1005", "0404": "1010", "0603": "1608",
    "0606": "1616", "0612": "1632", "0805": "2012", "0806": "2016", "1008": "2520",
    "1206": "3216", "1210": "3225", "1806": "4516", "1808": "4520", "1812": "4532",
    "2010": "5025", "2220": "5750", "2512": "6332", "2920": "7451",
}  # fmt: skip
_METRIC = {*_CHIPS.values(), "2835", "3528", "5032", "5050", "6032", "7050", "7343"}
_TWO_LEADS = {
    "sod.?923": (0.8, 0.6), "sod.?882": (1, 0.6), "sod.?523": (1.2, 0.8), "sod.?323": (1.7, 1.25),
    "sod.?123": (2.7, 1.6), "sod.?128": (3.8, 2.5), "sod.?80|mini.?melf|ll.?34": (3.5, 1.5),
    "melf": (5, 2.5), "sma|do.?214ac": (4.3, 2.6), "smb|do.?214aa": (4.3, 3.6),
    "smc|do.?214ab": (6.9, 5.9), "hc.?49": (11.4, 4.7),
}  # fmt: skip
_TRANSISTORS = {  # The body across and along its rows of leads, the pitch, and the usual leads.
    "sot.?223": (3.5, 6.5, 2.3, 4), "sot.?89": (2.5, 4.5, 1.5, 4), "sot.?143": (1.3, 2.9, 1.9, 4),
    "sot.?5[56]3": (1.2, 1.6, 0.5, 6), "sot.?(?:523|416)|sc.?75": (0.8, 1.6, 0.5, 3),
    "sot.?363": (1.25, 2, 0.65, 6), "sot.?353": (1.25, 2, 0.65, 5),
    "sot.?323|sc.?70": (1.25, 2, 0.65, 3), "t?sot.?25": (1.6, 2.9, 0.95, 5),
    "t?sot.?26": (1.6, 2.9, 0.95, 6), "t?sot.?23": (1.4, 2.9, 0.95, 3),
}  # fmt: skip
_TABBED = {"to.?263|d2.?pak": (9.2, 10.0), "to.?252|dpak": (6.2, 6.6)}
_TWO_ROWS = {  # The usual width of the body, and pitch.
    "[vm]s?sop": (3, 0.65), "h?tssop": (4.4, 0.65), "ssop": (5.3, 0.65), "qsop": (3.9, 0.635),
    "tsop(?:.?ii)?": (10.16, 0.8), "soi[cj]|[eh]?sop|so": (3.9, 1.27),
}  # fmt: skip
_BLOCKS = {"3362": (7.0, 6.6), "3296": (9.5, 4.8), "3386": (9.5, 9.5), "to.?92": (4.8, 3.8),
           "to.?220": (10.0, 4.5), "pts645": (6.0, 6.0), "pts810": (4.2, 3.2),
           "wroom": (18.0, 25.5)}  # fmt: skip
_THROUGH = re.compile(
    r"radial|axial|(?<![a-z])(?:th|tht|p?dip|dil|sip|to.?92|to.?220)(?![a-z])|vertical|horizontal"
)


@dataclass(frozen=True)
class Shape:
    body: Box
    pads: tuple[Pad, ...] = ()
    through_hole: bool = False

    @property
    def extent(self) -> Box:
        return box_around([self.body.corners(), *(pad.box.corners() for pad in self.pads)])


@lru_cache(maxsize=4096)
def shape_of(footprint: str) -> Shape | None:
    name = footprint.rpartition(":")[2].casefold()[:200]
    shapes = (rule(name) for rule in _RULES)
    return next((each for each in shapes if each and 0.1 < min(each.body.sides) < 300), None)


def block(length: float, width: float, through_hole: bool = False) -> Shape:
    return Shape(Box((0, 0), length, width), (), through_hole)


def _find(pattern: str, name: str) -> list[float]:
    match = re.search(pattern, name)
    return [float(each) for each in match.groups() if each] if match else []


def _word(pattern: str) -> str:
    return rf"(?<![a-z])(?:{pattern})"


def _size(name: str) -> list[float]:
    """The body as KiCad (`3.9x4.9mm`) or EasyEDA (`L4.9-W3.9`) states it."""
    name = re.sub(rf"(?:pad|ep|layout|mask){_N}x{_N}", "", name)
    return (
        _find(rf"(?<![a-z])l{_N}(?:mm)?[-_]w{_N}", name)
        or _find(rf"(?<![\d.]){_N}(?:mm)?x{_N}(?:x[\d.]+)?(?:mm|$)", name)
        or _find(rf"[_(]{_N}x{_N}[_)]", name)
    )


def _pitch(name: str, usual: float) -> float:
    return (_find(rf"(?<![a-z])p(?:itch)?{_N}", name) or [usual])[0] or usual


def _chip(length: float, width: float, leads: bool = False) -> Shape:
    pad = min(0.3 + 0.35 * length, 2.2)
    reach = length / 2 + (0.35 * pad if leads else 0)
    across = 0.6 * width if leads else 1.1 * width
    pads = (Pad(name, Box((x, 0), pad, across)) for name, x in (("1", -reach), ("2", reach)))
    return Shape(Box((0, 0), length, width), tuple(pads))


def _row(count: int, pitch: float, x: float, lead: float, turn: float = 0) -> list[Pad]:
    places = (np.arange(min(count, 200)) - (count - 1) / 2) * pitch
    pads = (Pad("", Box((x, y), lead, min(0.55 * pitch, 1))) for y in places.tolist())
    return [pad.moved(placing((0, 0), turn)) for pad in pads]


def _two_rows(across: float, along: float, pitch: float, count: int, lead: float) -> Shape:
    x = (across + lead) / 2
    right = {3: (1, pitch), 5: (2, 2 * pitch)}.get(count, (count // 2, pitch))
    left = (2, 2 * pitch) if count == 3 else (count - count // 2, pitch)
    return Shape(Box((0, 0), across, along), (*_row(*left, -x, lead), *_row(*right, x, lead)))


def _four_rows(length: float, width: float, pitch: float, count: int, lead: float) -> Shape:
    along = round(count / 2 * length / max(length + width, 0.1))
    rows = [(count // 2 - along, length, 0), (along, width, 90)]
    pads = [
        pad
        for pins, side, turn in rows
        for half in (0, 180)
        for pad in _row(pins, pitch, (side + lead) / 2, lead, turn + half)
    ]
    return Shape(Box((0, 0), length, width), tuple(pads))


def _holes(columns: int, rows: int, across: float, pitch: float) -> tuple[Pad, ...]:
    size = min(0.65 * pitch, 1.7)
    spots = [
        ((column - (columns - 1) / 2) * across, (row - (rows - 1) / 2) * pitch)
        for row in range(rows)
        for column in range(columns)
    ]
    return tuple(Pad("", Box(spot, size, size), True, 0.55 * size) for spot in spots)


def _ipc(name: str) -> Shape | None:
    """IPC-7351, which Altium's libraries follow: hundredths of a millimetre, tenths for chips."""
    if found := _find(r"^(?:res|cap|ind|dio|led|fus|sod)[a-z]{0,2}(\d\d)(\d\d)(?!\d)[xlmn]", name):
        return _chip(found[0] / 10, found[1] / 10)
    if found := _find(r"^capae(\d{3,4})x", name):
        return _chip(found[0] / 100, found[0] / 100)
    if found := _find(r"^bga.*_(\d{3,4})x(\d{3,4})", name):
        return block(found[0] / 100, found[1] / 100)
    if found := _find(r"^\w?(?:qf[np]|son)(\d+)p(\d{3,4})x(\d{3,4})x\d+\w?-(\d{1,3})", name):
        pitch, length, width = (each / 100 for each in found[:3])
        if "son" in name:
            return _two_rows(length, width, pitch, int(found[3]) // 2 * 2, 0.4)
        lead = 1.0 if "qfp" in name else 0.0
        return _four_rows(length - 2 * lead, width - 2 * lead, pitch, int(found[3]), lead + 0.4)
    if found := _find(r"^t?s?so(?:ic|p|t|tfl)(\d{2,3})p(\d{3,4})x\d+-(\d{1,3})", name):
        pitch, span, count = found[0] / 100, found[1] / 100, int(found[2])
        lead = min(0.22 * span, 1.05)
        return _two_rows(span - 2 * lead, max(-(-count // 2), 3) * pitch, pitch, count, lead + 0.2)
    return None


def _header(name: str) -> Shape | None:
    lead = r"(?:header|socket|hdr|pinhd|idc|conn).*?(?<![\d.])|^(?=[12]x\d\d)"
    if not (found := _find(rf"(?:{lead})(\d\d?)x(\d\d?)(?![\d.m])", name)):
        return None
    columns, rows = sorted(map(int, found))
    pitch = _pitch(name, 2.54)
    pads = () if "smd" in name else _holes(columns, rows, pitch, pitch)
    body = Box((0, 0), columns * pitch, rows * pitch)
    if size := _find(rf"_{_N}x{_N}mm", name):
        body = Box((0, 0), size[0], size[1])
    elif re.search("idc|shroud", name):
        body = Box((0, 0), 8.9, rows * pitch + 7.6)
    elif re.search("horizontal|angled|/90", name):
        reach = 3.2 * pitch * (-1 if "socket" in name else 1)
        body = Box((reach / 2, 0), body.length + abs(reach), body.width)
    return Shape(body, pads, bool(pads))


def _leaded(name: str) -> Shape | None:
    if found := _find(rf"led.*?(?:(?<![a-z])d{_N}|(?<![\d.x])([358])mm)", name):
        size, pads = found[0], _holes(2, 1, 2.54, 2.54)
        if "horizontal" not in name:
            return Shape(Box((0, 0), size + 0.6, size + 0.6), pads, True)
        gap, length = (_find(rf"_o{_N}", name) or [1.27])[0], 1.72 * size
        return Shape(Box((0, gap + 0.6 + length / 2), size + 0.4, length), pads, True)
    if found := _find(rf"axial.*_l{_N}mm_d{_N}mm", name):
        pitch = _pitch(name, found[0] + 3)
        if "vertical" in name:
            return Shape(Box((-pitch / 2, 0), found[1], found[1]), _holes(2, 1, pitch, 2.54), True)
        return Shape(Box((0, 0), found[0], found[1]), _holes(2, 1, pitch, 2.54), True)
    if found := _find(rf"disc_d{_N}mm_w{_N}", name):
        return block(found[0], found[1], True)
    if found := _find(rf"(?:radial.*_d|_bd){_N}", name):
        return block(found[0], found[0], "smd" not in name)
    if found := _find(rf"c?p?_elec_{_N}x", name):
        return _chip(found[0] + 0.3, found[0] + 0.3)
    if found := _find(_word(r"p?di[pl]\D?(\d\d?)(?!\d)"), name):
        rows = int(found[0]) // 2
        span = (_find(rf"_w{_N}", name) or [15.24 if rows > 14 or "600" in name else 7.62])[0]
        return Shape(Box((0, 0), span - 1.27, rows * 2.54), _holes(2, rows, span, 2.54), True)
    return None


def _discrete(name: str) -> Shape | None:
    for pattern, (across, along, pitch, usual) in _TRANSISTORS.items():
        if match := re.search(_word(pattern) + r"(?:[-_]?([3-8])(?![\d.]))?", name):
            count = int(match[1] or usual)
            if along > 4:
                leads = _two_rows(across, along, pitch, 6, across / 2).pads[:3]
                tab = Pad("", Box((0.75 * across, 0), across / 2, along / 2))
                return Shape(Box((0, 0), across, along), (*leads, tab))
            pitch = 0.65 * pitch if count == 8 else pitch
            return _two_rows(across, along, pitch, count, 0.6 * across)
    for pattern, (length, width) in _TABBED.items():
        if re.search(_word(pattern), name):
            leads = tuple(_row(2, width / 2, -0.7 * length, 0.3 * length))
            return Shape(Box((0.12 * length, 0), length, width), leads)
    for pattern, (length, width) in _TWO_LEADS.items():
        if re.search(_word(pattern) + "f?l?(?![a-z])", name) and not re.search("conn|jack", name):
            return _chip(length, width, leads=True)
    return None


def _integrated(name: str) -> Shape | None:
    size = _size(name)
    if found := _find(r"(?:qf[np]|lfcsp|mlf)\D?(\d{1,3})(?![\dx.])", name):
        count, leaded = int(found[0]), "qfp" in name
        pitch = _pitch(name, 0.8 if leaded and count in (32, 44) else 0.5)
        length, width = size or [round(count / 4 * pitch + 1)] * 2
        return _four_rows(length, width, pitch, count, 1.3 if leaded else 0.45)
    if (found := _find(r"(?:dfn|son)\D?(\d\d?)(?![\dx.])", name)) and size:
        return _two_rows(size[0], size[1], _pitch(name, 0.5), int(found[0]), 0.4)
    if found := _find(r"plcc\D?(\d\d)", name):
        side = found[0] / 4 * 1.27 + 3.5
        return block(side, side)
    for pattern, (usual_across, usual_pitch) in _TWO_ROWS.items():
        if found := _find(_word(pattern) + r"\D?(\d\d?)(?![\dx.])", name):
            count, pitch = int(found[0]), _pitch(name, usual_pitch)
            wide = pitch > 1 and (count > 16 or bool(re.search(r"\dw(?![a-z\d])|wide", name)))
            across, along = size or (7.5 if wide else usual_across, count / 2 * pitch + 0.1)
            if "-ls" in name:  # EasyEDA gives the length first.
                across, along = along, across
            return _two_rows(across, along, pitch, count, 1.4)
    return None


def _coded(name: str) -> Shape | None:
    codes = re.findall(r"(?<![\d.])(\d{4,5})(?![\d.])", name)
    metric = re.findall(r"(\d{4})(?:metric|m(?![a-z]))", name)
    metric += [_CHIPS[code] for code in codes if code in _CHIPS]
    metric += [code for code in codes if code in _METRIC]
    if not metric or _CONNECTORS.search(name):
        return None
    length, width = int(metric[0][:2]) / 10, int(metric[0][2:]) / 10
    if found := _find(r"(?<!\d)([248])x0\d{3}", name):
        return _two_rows(0.7 * length, found[0] * length / 2, length / 2, 2 * int(found[0]), 0.5)
    return _chip(length, width)


def _stated(name: str) -> Shape | None:
    known = [list(size) for pattern, size in _BLOCKS.items() if re.search(pattern, name)]
    size = _size(name) or (known[0] if known else None)
    through_hole = bool(_THROUGH.search(name)) and "smd" not in name
    is_count = size and max(size) > 8 * min(size)  # As in a holder for `1x12mm` cells.
    return block(size[0], size[1], through_hole) if size and not is_count else None


_CONNECTORS = re.compile("conn|molex|jst|usb|hirose|jack|samtec")
_RULES: tuple[Callable[[str], Shape | None], ...] = (
    _ipc, _header, _leaded, _discrete, _integrated, _coded, _stated,
)  # fmt: skip
