"""The codes of chip resistors (digits, R notation, milliohms, EIA-96), and values in ohms."""

import math
import re

_E24 = (
    100, 110, 120, 130, 150, 160, 180, 200, 220, 240, 270, 300,
    330, 360, 390, 430, 470, 510, 560, 620, 680, 750, 820, 910,
)  # fmt: skip
_E96 = tuple(round(100 * 10 ** (step / 96)) for step in range(96))
_EIA_POWERS = {"Z": -3, "Y": -2, "R": -2, "X": -1, "S": -1, "A": 0, "B": 1, "H": 1}
_EIA_POWERS |= {"C": 2, "D": 3, "E": 4, "F": 5}
_PREFIX_POWERS = {"m": -3, "": 0, "R": 0, "r": 0, "k": 3, "K": 3, "M": 6, "G": 9}
_MILLIOHMS = re.compile(r"(?=.{3,4}$)(?!0\d)(\d{0,2})([LMm])(\d{1,2})")
_LARGEST_SHUNT = 0.1
_WRITTEN = re.compile(r"(\d*)(?:[.,](\d+)([mRrkKMG]?)|([mRrkKMG]?)(\d*))(?i:Ω|ohms?)?", re.ASCII)


def code_values(code: str) -> list[float]:
    """What a folded code may mean, in ohms. `47R` has two meanings, and `B5A` has none."""
    values = []
    if re.fullmatch("0{1,4}", code):
        values.append(0.0)
    elif re.fullmatch(r"[1-9]\d{2,3}|0[1-9]0", code):
        values.append(float(f"{code[:-1]}e{code[-1]}"))
    elif re.fullmatch(r"\d*R\d*", code) and len(code) in (3, 4) and not re.match(r"0\d", code):
        values.append(float(code.replace("R", ".")))
    elif re.fullmatch(r"R00\d\d", code):
        values.append(float(f".{code[1:]}"))
    elif shunt := _MILLIOHMS.fullmatch(code):
        values.append(float(f"{shunt[1]}.{shunt[3]}e-3"))
        if shunt[2] == "M" and len(code) == 3:  # 1M5 is also how 1.5 megohms is written.
            values.append(float(f"{shunt[1]}.{shunt[3]}e6"))
    if re.fullmatch(r"\d\d.", code) and 1 <= int(code[:2]) <= 96 and code[2] in _EIA_POWERS:
        values.append(float(f"{_E96[int(code[:2]) - 1]}e{_EIA_POWERS[code[2]]}"))
    return values


def is_made(code: str, underlined: bool) -> bool:
    """Whether resistors carry this code: a value of the E24 or E96 series, and no bar on EIA-96."""
    if underlined and not code[-1:].isdigit():
        return False
    # Current-sense resistors also come in round values, such as 5 milliohms.
    if any(
        0 < it <= _LARGEST_SHUNT and f"{it:.2e}"[2:4] in ("00", "50") for it in code_values(code)
    ):
        return True
    figures = (int(f"{value:.2e}"[:4].replace(".", "")) for value in code_values(code))
    return any(each in (0, *_E24, *_E96) for each in figures)


def parse_ohms(written: str) -> float:
    """`4.7k`, `4k7`, `4700` or `4.7 kΩ`. A small m is milli."""
    parts = _WRITTEN.fullmatch("".join(written.split()).replace("\N{OHM SIGN}", "Ω"))
    if not parts or not (parts[1] or parts[2] or parts[5]) or re.match(r"[1-9]\d*,\d{3}", written):
        raise ValueError(f"{written!r} is not a resistance; write it as 4700, 4.7k or 4k7")
    power = _PREFIX_POWERS[parts[3] or parts[4] or ""]
    ohms = float(f"0{parts[1]}.{parts[2] or parts[5] or 0}e{power}")
    if not math.isfinite(ohms):
        raise ValueError("this is too large for a resistance")
    return ohms


def show_ohms(ohms: float) -> str:
    if 0 < ohms < 0.01:
        return f"{ohms * 1000:g} milliohm"
    size, prefix = next(each for each in ((1e6, "M"), (1e3, "k"), (0, "")) if ohms >= each[0])
    return f"{ohms / (size or 1):g}{prefix} ohm"
