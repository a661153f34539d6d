"""A set of boxes in memory, at a working size that suits its parts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linelens.sdk import LinelensError, Picture, Undecodable, read_picture
from linelens.training.progress import say, track
from linelens_plugins.assembly_detect.annotations import BoxSet, Marked
from linelens_plugins.assembly_detect.boxes import Floats, Indexes, areas, sides
from linelens_plugins.assembly_detect.classes import PartClass
from linelens_plugins.assembly_detect.detection.spec import LARGEST, Spec, scaled

_PICTURES_TO_MEASURE = 60
# In working pixels: a middling box, and the least for the longer side of a small one.
_USUAL_SIDE, _SMALL_SIDE = 40, 20
_LEAST_SIZE, _MOST_ENLARGED, _LARGE_FRAME = 128, 1.5, 1024
_MOST_BYTES = 3 << 30
_LEAST_OVERVIEW = 2.0
_STEADY_SIZE = 1.6


@dataclass(frozen=True)
class Page:
    marked: Marked
    picture: Picture
    boxes: Floats
    kinds: Indexes
    """Each box's class, or -1 if it is to be ignored."""
    degrees: Floats


def load_pages(
    boxes: BoxSet, size: int | None, rng: np.random.Generator
) -> tuple[list[Page], Spec]:
    classes = boxes.classes()
    size, shorter = _working_size(boxes.pictures, size)
    chosen = boxes.pictures
    if len(chosen) > (most := _MOST_BYTES // (3 * size * shorter)):
        say(f"Using {most:,} of the {len(chosen):,} pictures, to keep within memory.")
        chosen = [chosen[index] for index in np.sort(rng.permutation(len(chosen))[:most])]
    numbers = {kind.name: number for number, kind in enumerate(classes)}
    pages = []
    for each in track(chosen, "Reading pictures", len(chosen)):
        try:
            picture = scaled(read_picture(each.file, shorter), size)
        except Undecodable as error:
            say(f"Left out {error}")
            continue
        edges = picture.shape[1::-1]
        placed = each.boxes(*edges).clip(0, np.tile(edges, 2))
        kinds = np.array([-1 if m.ignored else numbers[m.label] for m in each.marks], np.int64)
        kinds[sides(placed).min(1) < 1] = -1
        pages.append(Page(each, picture, placed, kinds, np.array([m.degrees for m in each.marks])))
    return pages, _spec(pages, classes, size, shorter)


def _working_size(pictures: Sequence[Marked], size: int | None) -> tuple[int, int]:
    """The longer side, and the shorter one that goes with it."""
    shapes, shares = [], []
    marked = [each for each in pictures if each.marks]
    for each in marked[:: len(marked) // _PICTURES_TO_MEASURE + 1]:
        try:
            height, width = read_picture(each.file).shape[:2]
        except Undecodable:  # Named later, when all are read.
            continue
        shapes.append(sorted((width, height)))
        shares.append(each.boxes(width, height) / max(width, height))
    if not shapes or not areas(boxes := np.vstack(shares)).any():
        raise LinelensError("found no readable picture with a box in it")
    boxes, (shorter, longer) = boxes[areas(boxes) > 0], np.median(shapes, axis=0)
    usual, small = np.median(np.sqrt(areas(boxes))), np.percentile(sides(boxes).max(1), 3)
    wanted = max(_USUAL_SIDE / usual, _SMALL_SIDE / small, _LEAST_SIZE)
    size = size or round(min(wanted, max(longer, min(longer * _MOST_ENLARGED, _LARGE_FRAME))))
    return size, max(1, int(size * shorter / longer))


def _spec(pages: Sequence[Page], classes: Sequence[PartClass], size: int, shorter: int) -> Spec:
    kinds = np.concatenate([page.kinds for page in pages])
    degrees = np.concatenate([page.degrees for page in pages])
    lengths = sides(np.vstack([page.boxes for page in pages])).max(1)
    learnt = []
    for number, kind in enumerate(classes):
        if not (own := kinds == number).any():
            raise LinelensError(f"no box of class {kind.name!r} can be used")
        short, usual, long = np.percentile(lengths[own], (10, 50, 90))
        facts = {
            "turned": bool(np.isfinite(degrees[own]).mean() > 0.5),
            "large": bool(lengths[own].max() > LARGEST),
            "side": round(float(usual), 1) if long < _STEADY_SIZE * short else 0,
        }
        learnt.append(kind.model_copy(update=facts))
    excess = float(lengths[kinds >= 0].max()) / LARGEST
    overview = round(max(excess + 0.01, _LEAST_OVERVIEW), 2) if excess > 1 else None
    return Spec(size=size, enough_pixels=shorter, overview=overview, classes=learnt)
