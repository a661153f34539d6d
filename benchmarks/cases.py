"""Each inspector's simulated frames, in the sizes and encodings that users send."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import cv2

from linelens.client.frame import as_payload
from linelens.inspection.jobs import Payload
from linelens.sdk import Picture, Shot, encode_picture, find_scene
from linelens_sim.dataset import render

INSPECTORS = (
    "component-classify",
    "char-ocr",
    "defect-verify",
    "assembly-detect",
    "exposure-health",
)
_SEED, _FRAMES = 770_001, 6

Views = dict[str, Payload]


class Case(NamedTuple):
    inspector: str
    suffix: str | None
    """None for raw pixels."""
    size: tuple[int, int] | None = None
    """None for the scene's own."""

    def frames(self) -> list[Views]:
        if self.suffix == ".csv":
            return [_each(shot.files, Payload) for shot in _shots(self.inspector)]
        return [_each(shot.views, self._encoded) for shot in _shots(self.inspector)]

    def __str__(self) -> str:
        views = list(_shots(self.inspector)[0].views.values())
        size = "{}×{} ".format(*self.size or views[0].shape[1::-1]) if views else ""
        kind = {".jpg": "JPEG", ".png": "PNG", ".csv": "CSV", None: "raw"}[self.suffix]
        return f"{self.inspector}, {size}{kind}"

    def _encoded(self, picture: Picture) -> Payload:
        if self.size:
            picture = cv2.resize(picture, self.size, interpolation=cv2.INTER_AREA)
        if self.suffix:
            return Payload(encode_picture(picture, self.suffix))
        raw = as_payload(picture)
        return raw._replace(data=bytes(raw.data))


CASES = (
    Case("component-classify", ".jpg", (32, 32)),
    Case("component-classify", ".jpg"),
    Case("component-classify", ".png"),
    Case("component-classify", None),
    Case("component-classify", ".jpg", (5472, 3648)),
    Case("char-ocr", ".jpg"),
    Case("char-ocr", None),
    Case("defect-verify", ".jpg"),
    Case("defect-verify", ".png"),
    Case("assembly-detect", ".jpg"),
    Case("assembly-detect", None, (5472, 3648)),
    Case("exposure-health", ".csv"),
)


@cache
def _shots(inspector: str) -> list[Shot]:
    return [render(find_scene(inspector), _SEED, index) for index in range(_FRAMES)]


def _each(views: dict, convert: Callable) -> Views:
    return {view: convert(content) for view, content in views.items()}
