"""The scene for component-classify: one loose part on a belt, mat or tray."""

from collections.abc import Callable

import numpy as np

from linelens.sdk import Shot
from linelens_sim.scenes.components import discretes, modules, sockets
from linelens_sim.scenes.optics import photograph
from linelens_sim.scenes.sprite import Sprite
from linelens_sim.scenes.surfaces import surface

WIDTH, HEIGHT = 808, 608
_DISTANCE_CM = (60, 100)
_PIXELS_AT_ONE_METRE = (185, 285)

_DRAWINGS: dict[str, Callable[[Sprite], None] | None] = {
    "usb": sockets.usb_a,
    "integrated-circuit": discretes.integrated_circuit,
    "fan": discretes.fan,
    "background": None,
    "coil": discretes.coil,
    "aux": sockets.audio_jack,
    "usb2": sockets.usb_b,
    "communication-unit": modules.radio,
    "connector": sockets.connector,
    "display": modules.display,
    "processing-unit": modules.processor_board,
}
LABELS = tuple(_DRAWINGS)


def sprite_at_any_distance(rng: np.random.Generator) -> Sprite:
    return Sprite(rng.uniform(*_PIXELS_AT_ONE_METRE) * 100 / rng.uniform(*_DISTANCE_CM), rng)


class ComponentScene:
    """Ten kinds of part and the empty background, at any pose, distance and brightness."""

    name = "component-classify"

    def render(self, index: int, rng: np.random.Generator, bad: bool) -> Shot:
        label = LABELS[index % len(LABELS)]
        # The part has its own stream, so that surface and light can't depend on its kind.
        part_rng = np.random.default_rng(rng.integers(2**63))
        picture = surface(WIDTH, HEIGHT, rng)
        if draw := _DRAWINGS[label]:
            part = sprite_at_any_distance(part_rng)
            draw(part)
            part.lay_on(picture)
        views = {"": photograph(picture, rng)}
        others = [other for other in LABELS if other != label and _DRAWINGS[other]]
        expected = others[rng.integers(len(others))] if bad else label
        return Shot(views, label, {"label": expected}, good=not bad)
