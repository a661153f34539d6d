"""Reads every code in a picture."""

from collections.abc import Sequence

import cv2
import zxingcpp

from linelens.imaging.codes.code import Code
from linelens.imaging.pictures import Picture
from linelens.imaging.regions import Box


def read_codes(picture: Picture, within: Sequence[Box] | None = None) -> list[Code]:
    """Every code in `picture`, or every one whose middle is `within` some boxes."""
    codes = []
    for found in zxingcpp.read_barcodes(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)):
        at = found.position
        corners = (at.top_left, at.top_right, at.bottom_right, at.bottom_left)
        codes.append(Code(found.text, found.format.name, tuple((it.x, it.y) for it in corners)))
    return [it for it in codes if within is None or any(map(it.lies_in, within))]
