"""Dust and lint, which lie on every real board and are no fault."""

from random import Random

import cv2
import numpy as np

from linelens.sdk import Picture

_FINE = 16
"""OpenCV draws to this fraction of a pixel."""
_COLOURS = ((235, 235, 235), (235, 235, 235), (200, 205, 210), (170, 160, 140), (70, 65, 55))


def dusted(picture: Picture, dice: Random) -> Picture:
    """Specks of up to four pixels across, and bent fibres of one."""
    side, layer = len(picture), picture.copy()
    for _ in range(dice.choice((1, 2, 4, 12))):
        middle = dice.randrange(side * _FINE), dice.randrange(side * _FINE)
        radius = dice.choice((0.2, 0.5, 0.9, 1.4)) * _FINE
        axes = round(radius * dice.uniform(1, 2)), round(radius)
        colour, turn = dice.choice(_COLOURS), dice.uniform(0, 180)
        cv2.ellipse(layer, middle, axes, turn, 0, 360, colour, cv2.FILLED, cv2.LINE_AA, 4)
    for _ in range(dice.choice((0, 0, 1, 2))):
        way, bend = 1j ** dice.uniform(0, 4) * dice.uniform(1, 4), dice.gauss(0, 0.15)
        points = [complex(dice.uniform(0, side), dice.uniform(0, side))]
        for _ in range(6):
            way *= 1j ** dice.gauss(bend, 0.15)
            points.append(points[-1] + way)
        line = np.array([(each.real * _FINE, each.imag * _FINE) for each in points], np.int32)
        cv2.polylines(layer, [line], False, dice.choice(_COLOURS[:4]), 1, cv2.LINE_AA, 4)
    opacity = dice.uniform(0.25, 0.8)
    change = cv2.GaussianBlur(
        cv2.subtract(layer, picture, dtype=cv2.CV_32F), (3, 3), dice.uniform(0.4, 0.9)
    )
    return np.asarray(cv2.addWeighted(picture, 1, change, opacity, 0, dtype=cv2.CV_8U))
