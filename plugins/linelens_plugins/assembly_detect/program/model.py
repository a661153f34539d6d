"""What a program knows of its board, and how a bundle holds that.

Places are in the pixels of the reference: the first good photo, cut out and set square.
"""

import io
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from linelens import sdk
from linelens.sdk import Bundle, LinelensError, Picture
from linelens_plugins.assembly_detect.design.model import Kind
from linelens_plugins.assembly_detect.placements.geometry import Box
from linelens_plugins.assembly_detect.program.comparing import (
    CELL,
    PARTS_FILE,
    SURFACE_FILE,
    Scores,
)

Mask = NDArray[np.bool_]
Pose = tuple[float, float, float]
"""Along a part and across it in pixels, and a turn in degrees."""

FORMAT = 2
REVIEWED = "review-"
"""How the engine's names for reviewed frames begin."""
READER_FILE = "reader.onnx"
OUT_OF_VIEW = "the taught photo does not show it"
PART_LIMIT, SURFACE_LIMIT = 1.0, -2.0
"""The log odds from which a part is called and a cell counts, unless teaching finds others."""

_PLAN, _MAPS, _BARE = "program.json", "maps.npz", "looks/bare.jpg"
_LOOK_QUALITY = (cv2.IMWRITE_JPEG_QUALITY, 96, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, 0x111111)


class Marking(BaseModel):
    line: Box
    """Its capitals, from the middle of the body and along it."""
    texts: list[str]
    """What good parts have read. An empty text allows a marking that cannot be read."""
    named: bool
    """It is known to name the part. Any other line may yet turn out to be a lot code."""
    centred: bool = False


class Part(BaseModel):
    ref: str
    value: str = ""
    alternates: tuple[str, ...] = ()
    footprint: str = ""
    kind: Kind = "other"
    body: Box
    extent: Box
    pads: list[Box] = []
    polarised: bool = False
    fitted: bool = True
    """On the taught board."""
    leans: bool = False
    """It stands on wires, or is tall, and so does not keep to its place."""
    twins: str = ""
    """Parts with the same name here are examples of each other."""
    looks: dict[int, Pose] = {0: (0, 0, 0)}
    """The good boards that show how it may look, and how it lies on each."""
    limit: float = PART_LIMIT
    reversed_limit: float = PART_LIMIT
    play: tuple[float, float] = (0, 0)
    """How far it has shifted and turned on good boards."""
    marking: Marking | None = None
    caught: dict[str, bool] = {}
    """For each fault that was planted on it."""
    unchecked: str = ""
    """Why it cannot be vouched for."""

    @property
    def rest(self) -> Pose:
        along, across, degrees = np.median(list(self.looks.values()), axis=0).tolist()
        return along, across, degrees


class Label(BaseModel):
    """A code, with what is printed round it. Each board has its own."""

    code: Box
    extent: Box


class View(BaseModel):
    """One of several pictures that together show the board."""

    name: str
    size: tuple[int, int]
    """Its width and height, at the reference's scale."""
    corners: list[tuple[float, float]]
    """Where it lay on the taught board."""


class Plan(BaseModel):
    frame_size: tuple[int, int]
    """Of a taught photo, at the reference's scale."""
    to_photo: list[list[float]]
    """From the reference's pixels to the first photo's."""
    px_per_mm: float
    designed: bool
    """Otherwise the scale is a guess, and no millimetres are reported."""
    surface_limit: float
    fixed: bool = False
    """Nothing tells the board from its ground, so the whole picture is judged."""
    upright: bool = False
    """It is fixed, and no good photo was turned. What is turned in a frame is then misplaced."""
    parallax: float = 0
    """How far parts seem to move between good photos that show them from different sides."""
    sharpness: float = 0
    parts: list[Part] = []
    parts_as_taught: list[Part] = Field(default=[], description="Before any review was learnt.")
    looks: list[str] = Field(default=[], description="Where each good board came from.")
    alphabet: str = ""
    layout: list[list[list[float]]] = []
    """For a panel, the pose of each board on one plane."""
    beside: float | None = None
    """The largest thing like a board beside those of the first photo, such as a fixture."""
    labels: list[Label] = []
    views: list[View] = []
    seams: dict[str, float] = {}
    """By how much each two views of a good board differ where they overlap."""

    @property
    def photo_scale(self) -> float:
        """Pixels of the first photo for each of the reference."""
        return abs(complex(self.to_photo[0][0], self.to_photo[1][0]))

    def from_photo(self, box: tuple[int, int, int, int]) -> Box:
        x, y, width, height = box
        back = np.linalg.inv(self.to_photo)
        middle, along = back @ (x + width / 2, y + height / 2, 1), complex(*back[:2, 0])
        degrees = float(np.angle(along, deg=True))
        return Box((middle[0], middle[1]), width * abs(along), height * abs(along), degrees)


@dataclass
class Program:
    plan: Plan
    looks: list[Picture]
    """Good boards, laid over the reference and in its light."""
    mask: Mask
    """Where the board is, with all that overhangs it."""
    limits: Scores
    """For each cell of the surface."""
    distrusted: Mask
    """Looks × cells: where a good board differs so much that it is no example."""
    networks: dict[str, bytes]
    bare: Picture | None = None
    """The empty board, if there was a photo of it."""
    limits_as_taught: Scores | None = None

    @classmethod
    def load(cls, bundle: Bundle) -> "Program":
        if bundle.manifest.preprocessing["program"]["format"] > FORMAT:
            raise LinelensError("this program is from a newer linelens; upgrade to use it")
        plan = Plan.model_validate_json(bundle.read(_PLAN))
        files = (bundle.read(_look_file(number)) for number in range(len(plan.looks)))
        maps = np.load(io.BytesIO(bundle.read(_MAPS)))
        names = {PARTS_FILE, SURFACE_FILE, READER_FILE} & bundle.manifest.files.keys()
        return cls(
            plan,
            [sdk.decode_file(each).picture for each in files],
            maps["mask"],
            maps["limits"],
            maps["distrusted"],
            {name: bundle.read(name) for name in names},
            sdk.decode_file(bundle.read(_BARE)).picture if _BARE in bundle.manifest.files else None,
            maps["limits_as_taught"],
        )

    def save(self, out: Path) -> None:
        if self.limits_as_taught is None:
            self.plan.parts_as_taught, self.limits_as_taught = self.plan.parts, self.limits
        (out / _PLAN).write_text(self.plan.model_dump_json(), encoding="utf-8")
        maps = {
            key: getattr(self, key) for key in ("mask", "limits", "distrusted", "limits_as_taught")
        }
        np.savez_compressed(out / _MAPS, **maps)
        for name, network in self.networks.items():
            (out / name).write_bytes(network)
        pictures = {_look_file(number): look for number, look in enumerate(self.looks)}
        for name, look in (pictures | ({} if self.bare is None else {_BARE: self.bare})).items():
            (file := out / name).parent.mkdir(exist_ok=True)
            file.write_bytes(cv2.imencode(".jpg", look[..., ::-1], _LOOK_QUALITY)[1].tobytes())

    def add_look(self, board: Picture, name: str) -> int:
        self.looks.append(board)
        self.plan.looks.append(name)
        self.distrusted = np.concatenate([self.distrusted, np.zeros_like(self.distrusted[:1])])
        return len(self.looks) - 1

    def forget_reviews(self) -> None:
        """With the limits and the markings that they taught."""
        assert self.limits_as_taught is not None
        for number in reversed(range(1, len(self.looks))):
            if self.plan.looks[number].startswith(REVIEWED):
                self.drop_look(number)
        self.limits = self.limits_as_taught.copy()
        pairs = zip(self.plan.parts_as_taught, self.plan.parts, strict=True)
        self.plan.parts = [
            old.model_copy(update={"looks": new.looks}, deep=True) for old, new in pairs
        ]

    def drop_look(self, number: int) -> None:
        del self.looks[number], self.plan.looks[number]
        self.distrusted = np.delete(self.distrusted, number, 0)
        for part in self.plan.parts:
            kept = {at - (at > number): it for at, it in part.looks.items() if at != number}
            part.looks = kept or {0: (0, 0, 0)}


def surface_cells(size: tuple[int, int], zoom: float) -> tuple[int, int]:
    """The columns and rows of cells on a reference of that width and height."""
    columns, rows = (max(8, round(side * zoom / CELL)) for side in size)
    return columns, rows


def _look_file(number: int) -> str:
    return f"looks/{number}.jpg"
