"""Lines of text as masks, in a fixed stock of the marking scene's fonts."""

from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from linelens_sim.scenes.markings.lettering import MARGIN, Lettering, Mask, installed_fonts

FONTS = 48
_GAP = 3


@lru_cache(4096)
def line(text: str, font: int) -> Mask:
    """As high as its capitals. `#` is a logo or an ideograph, another in each place."""
    glyphs = [
        _sign(font + 97 * at) if char == "#" else _glyph(char, font) for at, char in enumerate(text)
    ]
    return np.hstack(glyphs)


@cache
def _lettering(font: int) -> Lettering:
    rng = np.random.default_rng(font)
    picked = Lettering.pick(rng, installed_fonts(), own_fonts=True, narrow=True)
    return replace(picked, pen=max(picked.pen, 0.12), slant=0)


@cache
def _glyph(char: str, font: int) -> Mask:
    mask = _lettering(font).set(char, np.random.default_rng(0))
    mask = mask[MARGIN - 1 : 1 - MARGIN, MARGIN - _GAP : _GAP - MARGIN]
    spare = max(0, 18 - mask.shape[1]) // 2
    return np.pad(mask, ((0, 0), (spare, spare)))


@cache
def _sign(seed: int) -> Mask:
    rng = np.random.default_rng(seed)
    sign = np.zeros((len(_glyph("0", 0)), 42), np.uint8)
    for index in range(rng.integers(5, 11)):
        at, start, end = rng.integers(2, 33), rng.integers(2, 18), rng.integers(22, 38)
        (sign if index % 2 else sign.T)[at : at + 4, start:end] = 255
    return sign
