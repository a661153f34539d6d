"""What parts say. Much of it is random, so that a reader learns shapes and not spellings."""

from string import ascii_lowercase, ascii_uppercase, digits

import numpy as np

UNKNOWN = "?"
"""Stands for any sign that char-ocr has no class for."""

_E24 = "10 11 12 13 15 16 18 20 22 24 27 30 33 36 39 43 47 51 56 62 68 75 82 91"
_PLACES = "CHINA TAIWAN KOREA JAPAN MALAYSIA THAILAND PHILIPPINES MEXICO USA SINGAPORE"
_CLASSES = {
    "9": digits,
    "A": ascii_uppercase,
    "X": ascii_uppercase + digits * 2,
    "*": ascii_uppercase + ascii_lowercase + digits,
    "c": "bcdfghjklllmnnpqrrssttvwxyz",
    "v": "aeiou",
    "p": "--../+   ",
    "s": "#:()_&,*%µΩ±#:_&,*%µΩ±..",
    "t": "0011256689",  # Digits that can be read upside down.
    "l": "0D8B5S2Z6G1ARC",  # Characters that are taken for each other.
    "m": "ABCDEFXYZRSH",
}


def fill(rng: np.random.Generator, template: str) -> str:
    """Each class letter of `template` becomes a character of its class."""
    return "".join(
        _CLASSES[slot][int(draw * len(_CLASSES[slot]))] if slot in _CLASSES else slot
        for slot, draw in zip(template, rng.random(len(template)), strict=True)
    )


def chip_line(rng: np.random.Generator, longest: int) -> str:
    def run(slot: str, least: int, most: int) -> str:
        return slot * int(rng.integers(least, most + 1))

    def word() -> str:
        syllables = rng.choice(["vc", "cv", "vcc", "cvc", "v"], rng.integers(1, 4))
        return "A" + "".join(syllables)

    if longest >= 8 and rng.random() < 0.03:
        return str(rng.choice(_PLACES.split()))
    templates = (
        lambda: run("A", 1, 4) + run("9", 2, 5) + run("A", 0, 3),
        lambda: run("A", 0, 3) + run("9", 1, 3) + run("A", 1, 3) + run("9", 1, 4) + run("A", 0, 2),
        lambda: run("X", 1, 7) + "p" + run("X", 1, 5),
        lambda: run("9", 1, 4) + "p" + run("9", 1, 6),
        lambda: run("9", 3, 7),
        lambda: run("X", 2, 14),
        lambda: run("X", 2, 8),
        lambda: run("A", 2, 8),
        lambda: run("l", 3, 7),
        lambda: run("*", 2, 8),
        lambda: run("A", 0, 1) + word() + run("A", 0, 4),
        lambda: word() + "p" + run("X", 1, 4),
    )
    text = fill(rng, templates[rng.integers(len(templates))]()[:longest]).strip()
    if rng.random() < 0.15:  # Doubled characters are where a reader drops one.
        at = rng.integers(len(text))
        text = (text[:at] + text[at].strip() + text[at:])[:longest].strip()
    if len(text) > 1 and rng.random() < 0.3:
        for _ in range(rng.integers(1, 3)):
            text = _with_sign(rng, text, fill(rng, "s"))
    return text


def with_unknown_sign(rng: np.random.Generator, text: str) -> str:
    return _with_sign(rng, text, UNKNOWN)


def _with_sign(rng: np.random.Generator, text: str, sign: str) -> str:
    """Few signs start a line, and many end one."""
    first = 1 if sign in ":),_." or rng.random() < 0.5 else 0
    at = min(int(rng.integers(first, len(text) + 2)), len(text))
    if sign == "(" and at < len(text) and rng.random() < 0.7:
        return f"{text[:at]}({text[at:]})"
    return text[:at] + sign + text[at + (at > 1 and rng.random() < 0.5) :]


def resistor_code(rng: np.random.Generator) -> str:
    pair = str(rng.choice(_E24.split()))
    codes, shares = zip(
        (pair + str(rng.integers(8)), 0.2),
        (f"{pair[0]}R{pair[1]}", 0.06),
        (f"{rng.integers(1, 97):02}" + fill(rng, "m"), 0.22),
        (f"{round(100 * 10 ** (rng.integers(96) / 96))}{rng.integers(5)}", 0.1),
        (fill(rng, rng.choice(["R99", "R999", "99R9", "9R99", "9R9"])), 0.08),
        (rng.choice(["0", "000", "0000"]), 0.02),
        (fill(rng, rng.choice(["ttt", "ttt", "tttt"])), 0.12),
        (fill(rng, rng.choice(["999", "t9t", "99l", "ttl", "XXX", "lll"])), 0.2),
        strict=True,
    )
    return str(rng.choice(codes, p=shares))


def one_off(rng: np.random.Generator, text: str) -> str:
    """`text` with one character changed to one that no reader may take for it."""
    at = int(rng.choice([index for index, char in enumerate(text) if char not in " |"]))
    others = [char for char in "234679" if char != text[at]]
    return text[:at] + str(rng.choice(others)) + text[at + 1 :]
