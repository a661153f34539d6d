"""Faults made in real photos, by other means than those with which teaching proves a program.

Teaching paints flat colours on the reference. These work on the photo itself: they inpaint, swap
in a real part of another kind, and move a part with its joints. Then the photo is taken anew.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from linelens.sdk import Bundle, Picture
from linelens_plugins.assembly_detect.placements.geometry import Box
from linelens_plugins.assembly_detect.program.crops import moved_by
from linelens_plugins.assembly_detect.program.locating import BoardLocator
from linelens_plugins.assembly_detect.program.model import Part, Program

KINDS = ("missing", "wrong-part", "reversed", "shifted", "rotated")
_CHIPS = {"resistor", "capacitor"}


class Editor:
    def __init__(self, bundle: Bundle, photo: Picture) -> None:
        program = Program.load(bundle)
        self.parts, self._px_per_mm, self._photo = program.plan.parts, program.plan.px_per_mm, photo
        self._sighting = BoardLocator(program).places(photo, 1)[0].sighting
        self._rng = np.random.default_rng(0)

    def spread(self, kind: str, most: int, together: int) -> Iterator[list[Part]]:
        """Random parts that the photo has, a few for each picture."""
        fitting = {
            "wrong-part": self._donor,
            "reversed": lambda part: part.polarised and part.kind in ("ic", "diode"),
            "shifted": lambda part: not part.leans,
            "rotated": lambda part: not part.leans,
        }.get(kind, lambda part: True)
        parts = [part for part in self.parts if part.fitted and fitting(part)]
        chosen = [parts[at] for at in self._rng.permutation(len(parts))[:most]]
        while chosen:
            some: list[Part] = []
            for part in chosen:
                some += [part] * (len(some) < together and all(_apart(part, it) for it in some))
            chosen = [part for part in chosen if part not in some]
            yield some

    def with_faults(self, parts: Sequence[Part], kind: str) -> bytes:
        photo = self._photo.copy()
        for part in parts:
            body = _grown(part.body, 0.1 * self._px_per_mm)
            if kind in ("missing", "shifted", "rotated"):
                self._inpaint(photo, body)
            short = min(body.length, body.width)
            step = min(0.6 * short, max(self._px_per_mm, 0.1 * max(body.length, body.width)))
            poses = {
                "reversed": (0, 0, 180),
                "shifted": (0, step, 0) if body.length > body.width else (step, 0, 0),
                "rotated": (0, 0, 25),
            }
            if kind in poses:
                self._copy(photo, self, body, moved_by(body, poses[kind]))
            elif kind == "wrong-part":
                self._copy(photo, self, _grown(self._donor(part).body, 0.1 * self._px_per_mm), body)
        return self._retaken(photo)

    def with_place_from(self, other: "Editor", part: Part) -> bytes:
        photo, place = self._photo.copy(), _grown(part.extent, 0.3 * self._px_per_mm)
        self._copy(photo, other, place, place)
        return self._retaken(photo)

    def _donor(self, part: Part) -> Part | None:
        """A capacitor for a resistor, or the other way round."""
        others = (it for it in self.parts if it.fitted and {it.kind, part.kind} == _CHIPS)
        return next((it for it in others if abs(it.body.length / part.body.length - 1) < 0.3), None)

    def _corners(self, box: Box) -> np.ndarray:
        return self._sighting.to_frame(box.corners()).astype(np.float32)

    def _window(self, box: Box) -> tuple[tuple[slice, slice], np.ndarray, np.ndarray]:
        corners = self._corners(box)
        left, top = np.maximum(corners.min(0).astype(int) - 12, 0)
        right, bottom = corners.max(0).astype(int) + 12
        window, corners = np.s_[top:bottom, left:right], corners - np.float32((left, top))
        mask = np.zeros(self._photo[window].shape[:2], np.uint8)
        return window, corners, cv2.fillConvexPoly(mask, np.rint(corners).astype(np.int32), 255)

    def _inpaint(self, photo: Picture, box: Box) -> None:
        window, _, mask = self._window(box)
        photo[window] = cv2.inpaint(np.ascontiguousarray(photo[window]), mask, 3, cv2.INPAINT_TELEA)

    def _copy(self, photo: Picture, source: "Editor", origin: Box, target: Box) -> None:
        window, corners, mask = self._window(target)
        matrix = cv2.getPerspectiveTransform(source._corners(origin), corners)
        patch = cv2.warpPerspective(source._photo, matrix, mask.shape[::-1])
        cover = cv2.GaussianBlur(mask / np.float32(255), (0, 0), 1)
        photo[window] = cv2.blendLinear(
            patch, np.ascontiguousarray(photo[window]), cover, 1 - cover
        )

    def _retaken(self, photo: Picture) -> bytes:
        """A little turned, shifted and dimmed, with new noise."""
        size = photo.shape[1::-1]
        matrix = cv2.getRotationMatrix2D(np.divide(size, 2), self._rng.uniform(-0.5, 0.5), 0.995)
        matrix[:, 2] += self._rng.uniform(-3, 3, 2)
        moved = cv2.warpAffine(
            photo[..., ::-1], matrix, size, None, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE
        )
        noise = np.resize(self._rng.integers(0, 7, 1_000_003, np.uint8), moved.shape)
        seen = cv2.addWeighted(moved, self._rng.uniform(0.9, 1), noise, 1, -3)
        return cv2.imencode(".jpg", seen, (cv2.IMWRITE_JPEG_QUALITY, 90))[1].tobytes()


def _grown(box: Box, by: float) -> Box:
    return replace(box, length=box.length + 2 * by, width=box.width + 2 * by)


def _apart(one: Part, other: Part) -> bool:
    reach = sum(np.hypot(each.extent.length, each.extent.width) for each in (one, other))
    return np.hypot(*np.subtract(one.body.centre, other.body.centre)) > 0.6 * reach
