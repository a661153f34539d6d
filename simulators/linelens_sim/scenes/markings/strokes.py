"""Single-stroke fonts, as lasers and screen printers use: one skeleton, many designs."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

# A point is two hex digits: x from 0 to 8, and y from 0 (capital height) to 8 (baseline).
# After it, "~" rounds the corner as the design says, and "^" rounds it even in a square design.
# "," lifts the pen, and "|" starts another form of the character.
_OVAL = "04 00~ 80~ 88~ 08~ 04"
_BOWL = "83 03~ 08~ 88"
_SKELETONS = {
    "0": f"{_OVAL}|{_OVAL}|{_OVAL}|{_OVAL}|{_OVAL}|{_OVAL}|{_OVAL},17 71|{_OVAL},44 44",
    "1": "40 48|40 48|22 50 58|21 50 58|12 40 48,18 78|21 40 48,28 68|20 50 58|10 40 48,18 78",
    "2": "02 00~ 80~ 83^ 08 88|01 00~ 80~ 84~ 04~ 08 88|00 80~ 84~ 04~ 08 88"
    "|02 00~ 80~ 83^ 06^ 08 88|01 20^ 80^ 83^ 07 08 88|00 80~ 83^ 07 08 88",
    "3": "01 00~ 80~ 84~ 34,34 84~ 88~ 08~ 07|00 80~ 84~ 24,24 84~ 88~ 08|00 80 33 83~ 88~ 08~ 07"
    "|01 00~ 80~ 83^ 34,34 85^ 88~ 08~ 07|00 80~ 88~ 08,24 84"
    "|02 00~ 80~ 84^ 34,34 84^ 88~ 08~ 06|00 80^ 84^ 34,34 84^ 88^ 08",
    "4": "68 60 06 86|68 60 05 85|40 06 86,63 68|00 05~ 85,60 68|00 04~ 84,80 88|10 05 85,61 68"
    "|30 06 86,64 68|00 06 86,60 68|00 04 84,60 68|60 06 86,60 68",
    "5": "80 00 04 84~ 88~ 08|70 10 03 83~ 88~ 08~ 07|80 00 03 83~ 88~ 08~ 06"
    "|70 10 04 23^ 83^ 88^ 18^ 07|80 00 03 83^ 88^ 08",
    "6": "81 80~ 00~ 08~ 88~ 84~ 04|70 00~ 08~ 88~ 83~ 03|50 04^ 08~ 88~ 83~ 23"
    "|80 00~ 08~ 88~ 84~ 04|60 00^ 08~ 88~ 83~ 03~ 05|00 08~ 88~ 84~ 04",
    "7": "00 80 38|00 80 28|02 00 80 38|00 80~ 88|00 80 81 45^ 48|03 00 80 88|00 80 44^ 38",
    "8": "44 04~ 00~ 80~ 84~ 44,44 04~ 08~ 88~ 84~ 44|44 14~ 10~ 70~ 74~ 44,44 04~ 08~ 88~ 84~ 44"
    f"|{_OVAL},04 84|44 04^ 00~ 80~ 84^ 44,44 04^ 08~ 88~ 84^ 44"
    "|24 03 00~ 80~ 83 64 24 05 08~ 88~ 85 64",
    "9": "07 08~ 88~ 80~ 00~ 04~ 84|18 88~ 80~ 00~ 05~ 85|38 84^ 80~ 00~ 05~ 65"
    "|08 88~ 80~ 00~ 04~ 84|28 88^ 80~ 00~ 05~ 85~ 83|88 80~ 00~ 04~ 84",
    "A": "08 40 88,16 76|08 40 88,25 65|08 00~ 80~ 88,04 84|08 00^ 80^ 88,05 85"
    "|08 03 40 83 88,05 85|08 30 50 88,16 76|08 02^ 40^ 82^ 88,05 85"
    "|08 00~ 80~ 88,05 85|08 00^ 80^ 88,04 84",
    "B": "04 84^ 80^ 00 08 88^ 84^ 04|04 74^ 70^ 00 08 88^ 84^ 04|00 80^ 84^ 24 84^ 88^ 08,20 28",
    "C": "82 80~ 00~ 08~ 88~ 86|80 00~ 08~ 88|81 80~ 00~ 08~ 88~ 87",
    "D": "00 80^ 88^ 08 00|00 80^ 88^ 08 00|00 80^ 88^ 08 00|00 80^ 88^ 08,20 28",
    "E": "80 00 08 88,04 64|80 00 08 88,04 84",
    "F": "80 00 08,04 64",
    "G": "82 80~ 00~ 08~ 88~ 84 44|80 00~ 08~ 88 84 54|81 80~ 00~ 08~ 88~ 85,45 85 88",
    "H": "00 08,80 88,04 84",
    "I": "40 48|40 48,20 60,28 68|40 48,10 70,18 78",
    "J": "70 78~ 08~ 06|30 80,60 68~ 08~ 06|60 68^ 18",
    "K": "00 08,80 05,33 88|00 08,80 14 88|00 08,04 34,80 34 88",
    "L": "00 08 88",
    "M": "08 00 45 80 88|08 00 48 80 88|08 00 43 80 88",
    "N": "08 00 88 80|08 00,01 87,88 80",
    "O": _OVAL,
    "P": "08 00 80~ 84~ 04|08 00 80^ 85^ 05",
    "Q": f"{_OVAL},45 88|{_OVAL},56 89",
    "R": "08 00 80~ 84~ 04,44 88|08 00 80^ 84^ 04,24 88|08 00 80^ 84^ 04,44 84^ 88"
    "|08 00 80^ 84^ 04,54 88",
    "S": "81 80^ 00^ 04^ 84^ 88^ 08^ 07|82 80^ 00^ 03^ 85^ 88^ 08^ 06|80 00^ 04^ 84^ 88^ 08"
    "|71 50^ 00^ 03^ 85^ 88^ 28^ 07",
    "T": "00 80,40 48",
    "U": "00 08~ 88~ 80",
    "V": "00 48 80|00 48 80|00 04 48 84 80",
    "W": "00 28 42 68 80|00 08 44 88 80|00 28 40 68 80",
    "X": "00 88,80 08|00 88,80 08|00 02 86 88,80 82 06 08",
    "Y": "00 44 80,44 48|00 45 80,45 48|00 02 45 82 80,45 48|00 04^ 84^ 80,44 48"
    "|00 03 46 83 80,46 48|00 04 45 84 80,45 48",
    "Z": "00 80 08 88|00 80 81 07 08 88",
    "a": "13 83~ 88,85 05~ 08~ 88|83 88,83 03~ 08~ 88",
    "b": "00 08 88~ 83~ 03",
    "c": f"{_BOWL}|84 83~ 03~ 08~ 88~ 87",
    "d": f"80 88,{_BOWL}|80 88,85 83~ 03~ 08~ 88~ 86",
    "e": "05 85 83~ 03~ 08~ 78|06 86 83~ 03~ 08~ 88~ 87",
    "f": "70 30^ 38,13 73",
    "g": f"83 8a~ 1a,{_BOWL}",
    "h": "00 08,03 83^ 88",
    "i": "43 48,41 41|23 43 48,28 68,41 41|43 48,40 41",
    "j": "53 5a^ 2a,51 51",
    "k": "00 08,73 06,35 88",
    "l": "40 48|40 48|30 38^ 68|20 40 48,28 68",
    "m": "08 03 83^ 88,43 48",
    "n": "08 03 83^ 88|08 03,05 03^ 83^ 88",
    "o": "05 03~ 83~ 88~ 08~ 05",
    "p": "0a 03 83~ 88~ 08",
    "q": f"83 8a,{_BOWL}",
    "r": "18 13,15 13^ 73|18 13 73^ 74|18 13,15 43^ 73",
    "s": "73 03^ 05^ 86^ 88^ 08|84 73^ 03^ 05^ 86^ 88^ 18^ 07",
    "t": "31 38^ 78,13 73|41 48,13 73",
    "u": "03 08^ 88 83",
    "v": "03 48 83",
    "w": "03 28 44 68 83",
    "x": "03 88,83 08",
    "y": "03 48,83 3a 1a|03 08^ 88,83 8a^ 1a",
    "z": "03 83 08 88",
    "-": "14 74|25 65|04 84",
    ".": "48 48",
    "/": "70 18|80 08",
    "+": "04 84,42 46",
}
_TURN = [(1 - math.sin(a), 1 - math.cos(a)) for a in np.linspace(0, math.pi / 2, 6)]

Stroke = NDArray[np.float64]
"""Points as x, y, in capital heights."""


@dataclass(frozen=True)
class StrokeFont:
    width: float
    radius: float
    chamfered: bool
    waist: float
    x_height: float
    forms: dict[str, int]

    @classmethod
    def pick(cls, rng: np.random.Generator, narrow: bool) -> "StrokeFont":
        return cls(
            width=rng.uniform(0.36, 0.62) if narrow else rng.uniform(0.4, 0.78),
            radius=[0.02, rng.uniform(0.05, 0.2), rng.uniform(0.15, 0.5)][
                rng.choice(3, p=(0.22, 0.4, 0.38) if narrow else (0.07, 0.28, 0.65))
            ],
            chamfered=rng.random() < 0.2,
            waist=rng.uniform(0.44, 0.53),
            x_height=rng.uniform(0.26, 0.38),
            forms=dict(
                zip(_SKELETONS, rng.integers(840, size=len(_SKELETONS)).tolist(), strict=True)
            ),
        )

    def strokes(self, char: str) -> list[Stroke]:
        forms = _forms(char)
        small = char.islower()
        width = self.width * (1.15 if char in "MWmw" else 0.88 if small else 1)
        third = self.x_height if small else self.waist - 0.11
        rows = (0, 0.11, 0.24, third, self.waist, self.waist + 0.14, 0.75, 0.88, 1, 1.12, 1.27)
        return [
            self._rounded([(x * width / 8, rows[y], mark) for x, y, mark in points])
            for points in forms[self.forms[char] % len(forms)]
        ]

    def _rounded(self, points: list[tuple[float, float, str]]) -> Stroke:
        path: list[tuple[float, float]] = []
        for index, (x, y, mark) in enumerate(points):
            if not mark:
                path.append((x, y))
                continue
            radius = self.radius if mark == "~" else max(self.radius, 0.17)
            if self.chamfered:
                radius = min(radius, self.width * 0.3)
            arms = []
            for to_x, to_y, shared in (points[index - 1], points[index + 1]):
                reach = min(radius / math.hypot(to_x - x, to_y - y), 0.5 if shared else 1)
                arms.append(((to_x - x) * reach, (to_y - y) * reach))
            (in_x, in_y), (out_x, out_y) = arms
            turn = _TURN[:: len(_TURN) - 1] if self.chamfered else _TURN
            path += [(x + a * in_x + b * out_x, y + a * in_y + b * out_y) for a, b in turn]
        return np.array(path)


@cache
def _forms(char: str) -> list[list[list[tuple[int, int, str]]]]:
    return [
        [
            [(int(point[0], 16), int(point[1], 16), point[2:]) for point in stroke.split()]
            for stroke in form.split(",")
        ]
        for form in _SKELETONS[char].split("|")
    ]
