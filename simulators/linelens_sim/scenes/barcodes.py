"""Codes that carry a serial: printed on a label, or marked into the solder mask."""

from typing import Literal, get_args

import cv2
import numpy as np
import zxingcpp
from numpy.typing import NDArray

from linelens.sdk import Picture

Kind = Literal["DataMatrix", "QRCode", "Code128"]
Style = Literal["label", "inverted", "laser", "dotted"]
"""Dark on paper; light on a black label; burnt into the mask; the same, a dot for each module."""
KINDS: tuple[Kind, ...] = get_args(Kind)
STYLES: tuple[Style, ...] = get_args(Style)

Colour = tuple[float, float, float]
_GREEN = (24, 88, 52)
_FINE = 12
"""Pixels a module while it is drawn."""
_QUIET = {"DataMatrix": 2, "QRCode": 4, "Code128": 10}
_BAR_HEIGHT, _BAR_MARGIN = 18, 3


def draw_code(
    text: str,
    module: float,
    kind: Kind = "DataMatrix",
    style: Style = "label",
    ground: Colour = _GREEN,
    rng: np.random.Generator | None = None,
) -> Picture:
    """Upright and with its quiet zone, at `module` pixels a module. `ground` is the mask's."""
    rng = rng or np.random.default_rng(0)
    fine = _marks(_modules(text, kind), style == "dotted" and kind != "Code128", rng)
    cover = cv2.resize(fine, None, None, module / _FINE, module / _FINE, cv2.INTER_AREA) / 255
    back, ink = _colours(style, np.array(ground), rng)
    if style in ("laser", "dotted"):  # The beam burns unevenly.
        uneven = cv2.resize(rng.uniform(0.7, 1, (4, 4)), cover.shape[::-1])
        cover = cover * uneven * rng.normal(1, 0.08, cover.shape)
    return np.asarray(np.clip(back + cover[..., None] * (ink - back), 0, 255), np.uint8)


def put_code(
    picture: Picture,
    text: str,
    centre: tuple[float, float],
    module: float,
    kind: Kind = "DataMatrix",
    style: Style = "label",
    turn_deg: float = 0,
    rng: np.random.Generator | None = None,
) -> None:
    """Draws it into `picture`, turned clockwise. A marked code takes the colour around it."""
    x, y = map(int, centre)
    around = picture[max(y - 150, 0) : y + 150 : 4, max(x - 150, 0) : x + 150 : 4]
    ground = tuple(np.median(around, (0, 1)))
    patch = draw_code(text, 2 * module, kind, style, ground, rng)
    height, width = patch.shape[:2]
    reach = int(np.hypot(width, height) / 4) + 2
    left, top = max(x - reach, 0), max(y - reach, 0)
    window = picture[top : y + reach, left : x + reach]
    pose = cv2.getRotationMatrix2D((width / 2, height / 2), -turn_deg, 0.5)
    pose[:, 2] += centre[0] - left - width / 2, centre[1] - top - height / 2
    size = window.shape[1], window.shape[0]
    laid = cv2.warpAffine(cv2.blur(patch, (2, 2)), pose, size, borderMode=cv2.BORDER_REPLICATE)
    share = cv2.warpAffine(np.ones((height, width), np.float32), pose, size)
    window[:] = cv2.blendLinear(laid, window, share, 1 - share)


def _modules(text: str, kind: Kind) -> NDArray[np.bool]:
    code = zxingcpp.create_barcode(text, zxingcpp.BarcodeFormat[kind])
    marked = np.array(code.to_image(add_quiet_zones=False)) == 0
    quiet = _QUIET[kind]
    if kind == "Code128":
        return np.pad(np.tile(marked[0], (_BAR_HEIGHT, 1)), ((_BAR_MARGIN,) * 2, (quiet,) * 2))
    return np.pad(marked, quiet)


def _marks(modules: NDArray[np.bool], dotted: bool, rng: np.random.Generator) -> Picture:
    marks = np.kron(modules, np.full((_FINE, _FINE), 255)).astype(np.uint8)
    if not dotted:  # Ink spreads, or a print head starves.
        change = (cv2.erode, cv2.dilate)[rng.integers(2)]
        return np.asarray(change(marks, np.ones((rng.integers(1, 4),) * 2, np.uint8)), np.uint8)
    marks[:], radius = 0, rng.uniform(0.3, 0.48) * _FINE
    for row, column in np.argwhere(modules):
        x, y = 16 * ((np.array([column, row]) + rng.normal(0.5, 0.04, 2)) * _FINE - 0.5)
        size = round(16 * radius * rng.uniform(0.9, 1.1))
        cv2.circle(marks, (round(x), round(y)), size, (255,), -1, cv2.LINE_8, 4)
    return marks


def _colours(
    style: Style, ground: NDArray[np.float64], rng: np.random.Generator
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Of the ground, and of the marks."""
    paper, black = np.full(3, rng.uniform(195, 240)), np.full(3, rng.uniform(15, 55))
    if style in ("label", "inverted"):
        return (paper, black) if style == "label" else (black, paper)
    burnt = black if ground.mean() > 120 else paper * (1, 1, 0.9)
    return ground, ground + rng.uniform(0.55, 0.95) * (burnt - ground)
