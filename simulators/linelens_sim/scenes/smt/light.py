"""Lamps, and the picture that they make of a canvas."""

import math
from dataclasses import astuple, dataclass
from random import Random

import cv2
import numpy as np

from linelens.sdk import Picture
from linelens_sim.scenes.smt.canvas import GLOSS, HEIGHT, METAL, NORMAL_X, NORMAL_Y, Canvas, Plane

_SIDE = 96
_SHADOW_PX_PER_MM = 4
_SHADOW_STEPS = (0.25, 0.5, 0.8, 1.2, 1.8, 2.5, 3.3, 4.2, 5.3, 6.5, 8)


@dataclass(frozen=True)
class Light:
    """The lamps of a station, and how its camera renders tones."""

    azimuth: float
    """Where the main lamp stands, in degrees clockwise from the picture's right."""
    slant: float
    """Its degrees from overhead."""
    second: float
    """The degrees round from it to a second lamp."""
    second_share: float
    ambient: float
    """The share of the light that comes from all round."""
    lamp_size: float
    ring: float
    """The strength of a ring lamp round the lens."""
    overhead: float
    """How bright flat metal is."""
    brilliance: float
    """How bright all metal is."""
    glare: float
    exposure: float
    warmth: float
    greenness: float
    gamma: float
    saturation: float
    haze: float
    room: float
    """The turn of the room, whose reflections show in solder."""

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Light":
        pick = rng.uniform
        return cls(
            azimuth=pick(0, 360), slant=pick(12, 55), second=pick(60, 300),
            second_share=max(0, pick(-0.3, 0.5)), ambient=pick(0.3, 0.85), lamp_size=pick(0.1, 0.3),
            ring=max(0, pick(-0.8, 1)), overhead=pick(0.2, 1), glare=pick(0, 1) ** 3,
            brilliance=pick(0.9, 1.9),
            exposure=pick(0.75, 1.25), warmth=pick(-0.07, 0.09), greenness=pick(-0.04, 0.04),
            gamma=pick(0.8, 1.25), saturation=pick(0.75, 1.25), haze=max(0, pick(-0.06, 0.1)),
            room=pick(0, 360),
        )  # fmt: skip

    def varied(self, rng: np.random.Generator, amount: float) -> "Light":
        """About 0.1 is the same station on another day; 1 is another camera and lamp."""
        pairs = zip(astuple(self), astuple(Light.random(rng)), strict=True)
        return Light(
            *(own + (other - own) * min(1, amount * rng.uniform(0.5, 1.5)) for own, other in pairs)
        )

    def lamps(self) -> list[tuple[float, float]]:
        """The azimuth in radians and the share of each."""
        turns = math.radians(self.azimuth), math.radians(self.azimuth + self.second)
        return [(turns[0], 1 - self.second_share), (turns[1], self.second_share)]


def shade(canvas: Canvas, light: Light, dice: Random) -> Picture:
    planes = canvas.planes
    metal, gloss = planes[METAL], planes[GLOSS]
    grain = canvas.noise(dice, max(0.06, 0.9 / canvas.scale))
    ripple = (metal * (0.012 + gloss**3 * 0.15) + 0.012) * (_SIDE / 2)
    maps = [
        planes[axis] * (_SIDE / 2)
        + (canvas.noise(dice, 0.3) + grain * share) * ripple
        + (_SIDE - 1) / 2
        for axis, share in ((NORMAL_X, 0.35), (NORMAL_Y, -0.3))
    ]
    looked_up = cv2.remap(
        _reflectance(light, dice.gauss(0, 25)),
        maps[0],
        maps[1],
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    diffuse, blurred, sharp, glint = cv2.split(looked_up)
    lit, sheen = _shadows(canvas, light, dice)
    mirror = blurred + (sharp - blurred) * gloss
    gain = (
        (diffuse + (mirror - diffuse) * metal)
        * lit
        * (1 + grain * (0.02 + metal * dice.uniform(0, 0.09)))
    )
    white = (glint * gloss + sheen) * gloss * lit * (1 - metal) * 255
    balance = 1 + light.warmth, 1 + light.greenness, 1 - light.warmth
    channels = [
        cv2.convertScaleAbs(planes[i] * gain + white, alpha=light.exposure * balance[i] * 0.8)
        for i in range(3)
    ]
    mixing = np.eye(3) * light.saturation + (1 - light.saturation) / 3
    levels = (np.arange(256) / 204) ** light.gamma
    levels = np.where(levels > 0.85, 0.85 + 0.15 * np.tanh((levels - 0.85) / 0.15), levels)
    curve = np.round((light.haze + (1 - light.haze) * levels) * 255).astype(np.uint8)
    return np.asarray(cv2.LUT(cv2.transform(cv2.merge(channels), mixing), curve), np.uint8)


def _reflectance(light: Light, stir: float) -> Plane:
    """By a surface's normal: how matt paint, dull metal and a mirror look, and a gloss's glint."""
    y, x = np.mgrid[-1 : 1 : _SIDE * 1j, -1 : 1 : _SIDE * 1j].astype(np.float32)
    tilt = np.hypot(x, y)
    up = np.sqrt(np.maximum(1 - tilt**2, 0.05))
    slant = math.radians(light.slant)
    direct, lamps = np.zeros_like(x), light.ring * np.exp(-(((tilt - 0.2) / 0.06) ** 2))
    for turn, share in light.lamps():
        towards = x * math.cos(turn) + y * math.sin(turn)
        direct += share * np.maximum(towards * math.tan(slant) + up, 0)
        off = tilt**2 - 2 * towards * math.sin(slant / 2 + 0.1) + math.sin(slant / 2 + 0.1) ** 2
        lamps += 2.2 * share * np.exp(-((off / (light.lamp_size * 0.75) ** 2) ** 2))
    diffuse = light.ambient * (0.45 + 0.55 * up) + (1 - light.ambient) * direct
    turn = np.arctan2(y, x) + math.radians(light.room + stir)
    walls = 1 + np.minimum(tilt * 3, 1) * 0.8 * np.sin(3 * turn + 9 * tilt) * np.cos(
        2 * turn - 11 * tilt
    )
    sky = np.clip((0.78 - tilt) * 3.5, 0, 1) * walls * light.ambient * 0.85
    centre = np.exp(-((tilt / 0.14) ** 2))
    sharp = sky * (1 - centre) + centre * light.overhead * 0.85 + lamps * 0.8
    sharp = 0.1 + sharp**1.3 * light.brilliance
    blurred = cv2.GaussianBlur(sharp, (0, 0), _SIDE * 0.07) * 0.8 + 0.2
    glint = lamps * (1 - np.exp(-((tilt / 0.16) ** 4))) * 0.42 + np.minimum(tilt, 0.6) * sky * 0.2
    return np.dstack([diffuse, blurred, sharp, glint]).astype(np.float32)


def _shadows(canvas: Canvas, light: Light, dice: Random) -> tuple[Plane, Plane]:
    """The share of the light that reaches each pixel, and the broad glare on it."""
    height, size = canvas.planes[HEIGHT], (canvas.width, canvas.height)
    shrink = max(1, round(canvas.scale / _SHADOW_PX_PER_MM))
    coarse = cv2.blur(height, (shrink, shrink))[shrink // 2 :: shrink, shrink // 2 :: shrink]
    scale, drop = canvas.scale / shrink, 1 / math.tan(math.radians(light.slant))

    def under(ceiling: cv2.typing.MatLike, blur: float, softness: float) -> Plane:
        fine = cv2.resize(cv2.GaussianBlur(ceiling, (0, 0), blur * scale), size)
        depth = np.maximum(fine - height, 0)
        return np.asarray(depth / (depth + softness), np.float32)

    lit = 1 - under(coarse, 0.45, 0.55) * (light.ambient * 0.75)
    for turn, share in light.lamps():
        if share < 0.08:
            continue
        ceiling = coarse - 0.3
        for step in _SHADOW_STEPS:
            move = np.array(
                [[1, 0, -math.cos(turn) * step * scale], [0, 1, -math.sin(turn) * step * scale]]
            )
            moved = cv2.warpAffine(
                coarse, move, coarse.shape[::-1], borderMode=cv2.BORDER_REPLICATE
            )
            np.maximum(ceiling, moved - step * drop, out=ceiling)
        lit -= under(ceiling, 0.1 + light.lamp_size * 1.2, 0.7) * (share * (1 - light.ambient))
    broad = canvas.noise(dice, 30)
    lit *= 1 + broad * 0.04
    return lit, np.square(np.maximum(broad + 0.8, 0)) * np.float32(light.glare * 0.07)
