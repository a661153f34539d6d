"""Reads every code in a picture."""

import cv2
import zxingcpp

from linelens.imaging.codes.code import Code
from linelens.imaging.pictures import Picture


def read_codes(picture: Picture) -> list[Code]:
    """Every code in `picture`, each once."""
    codes = []
    for found in zxingcpp.read_barcodes(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)):
        at = found.position
        corners = (at.top_left, at.top_right, at.bottom_right, at.bottom_left)
        codes.append(Code(found.text, found.format.name, tuple((it.x, it.y) for it in corners)))
    return codes
