"""Chooses the board that becomes a program's reference, and finds the other good ones."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from linelens import sdk
from linelens.sdk import Example, LinelensError, Picture
from linelens.training.progress import say, track
from linelens_plugins.assembly_detect.boxes import Floats
from linelens_plugins.assembly_detect.design import Design, Laying, lay_design, read_design
from linelens_plugins.assembly_detect.design.corrections import corrected
from linelens_plugins.assembly_detect.design.panels import one_board
from linelens_plugins.assembly_detect.program.finding import find_assembly
from linelens_plugins.assembly_detect.program.labels import learn_labels
from linelens_plugins.assembly_detect.program.locating import Board, BoardLocator
from linelens_plugins.assembly_detect.program.model import Program
from linelens_plugins.assembly_detect.program.reference import draft_program
from linelens_plugins.assembly_detect.program.singling import designed_board, found_board
from linelens_plugins.assembly_detect.program.stitching import stitch
from linelens_plugins.assembly_detect.program.strangers import largest_stranger
from linelens_plugins.assembly_detect.training.options import TeachingOptions

_MOST_PHOTOS, _MOST_BOARDS, _REFERENCES_TO_TRY = 96, 200, 3


def start_program(
    examples: Sequence[Example], options: TeachingOptions
) -> tuple[Program, BoardLocator, dict[str, Board]]:
    """The first photo is the reference, unless it is the odd one out."""
    design, designed_layout = None, list[Floats]()
    if options.design:
        design = read_design(options.design, options.side, options.bom, options.unit)
        design = corrected(design, options.corrections or {})
        if not options.views:
            design, designed_layout = one_board(design)
    faults: list[LinelensError] = []
    for first in examples[: 1 if options.anchors else _REFERENCES_TO_TRY]:
        try:
            pictures = _read(first, options.views)
            program = _draft(first, pictures, design, designed_layout, options)
        except LinelensError as error:
            faults.append(error)
            continue
        learn_labels(program, program.looks[0])
        locator = BoardLocator(program)
        own = _further_boards(locator, program, first, pictures)
        if sum(learn_labels(program, each.picture) for each in own.values()):  # As on a rail.
            own = _further_boards(locator, program, first, pictures)
        others = [each for each in examples if each is not first]
        others = others[: min(_MOST_PHOTOS, _MOST_BOARDS // (1 + len(own)))]
        left_out: list[str] = []
        found = dict(boards_in(locator, others, left_out))
        usable = len({name.rpartition(" (")[0] or name for name in found})
        if 2 * (1 + usable) > len(others) + (len(others) > 1):
            for message in left_out:
                say(message)
            if (count := len(program.plan.layout)) > 1:
                say(f"A frame must show {count} boards, unless `expect.boards` says otherwise.")
            return program, locator, own | found
        faults.append(
            LinelensError(
                "found no board that most of the photos have in common. "
                "Teach one product at a time, in focus and wholly in view"
            )
        )
    raise faults[0] if faults else LinelensError("the folder `good` has no photos")


def boards_in(
    locator: BoardLocator,
    examples: Sequence[Example],
    left_out: list[str] | None = None,
    bare: bool = False,
) -> Iterator[tuple[str, Board]]:
    tell = say if left_out is None else left_out.append
    for example in track(examples, "Finding the boards", len(examples)) if examples else ():
        try:
            boards = locator.boards(_read(example, locator.views))
        except LinelensError as error:
            tell(f"Left out {error}")
            continue
        if not boards:
            tell(f"Left out {_file(example)}: the board of the other photos is not in it.")
        for number, board in boards.items():
            if board.doubt and not bare:
                tell(f"Left out {_file(example)}: {board.doubt.summary}.")
            else:
                yield example.id + f" ({number})" * (max(boards) > 1), board


def _file(example: Example) -> str:
    return str(next(iter(example.files.values())))


def _read(example: Example, views: Sequence[str]) -> dict[str, Picture]:
    for view in (each for each in views if each not in example.files):
        raise LinelensError(f"{_file(example)}: there is no {example.id}.{view}.jpg beside it")
    return {view: sdk.read_picture(example.files[view]) for view in views or [""]}


def _draft(
    example: Example,
    pictures: dict[str, Picture],
    design: Design | None,
    designed_layout: Sequence[Floats],
    options: TeachingOptions,
) -> Program:
    limits = sdk.QualityLimits(min_detail=0, min_sharpness=0)
    for view, picture in pictures.items():
        if fault := limits.fault(sdk.Quality.of(picture)):
            raise LinelensError(f"{example.files[view]} shows no board: it is {fault}")
    if design:
        say(f"Laying {design.name} on {example.id}")
    if options.views:
        mosaic = stitch(pictures)
        laying = lay_design(design, mosaic.picture, options.anchors) if design else None
        mask = find_assembly(mosaic.picture) & mosaic.covered
        program = draft_program(mosaic.picture, mask, example.id, laying, options.megapixels, False)
        mosaic.describe(program)
        return program
    photo = pictures[""]
    mask = find_assembly(photo)
    if design:
        laying, mask, poses = designed_board(photo, mask, design, options)
    else:
        laying, (mask, poses) = None, found_board(photo, mask, options.boards)
    if options.boards and options.boards != max(len(poses), 1):
        raise LinelensError(f"found no {options.boards} like boards in {_file(example)}")
    program = draft_program(photo, mask, example.id, laying, options.megapixels, not poses)
    if laying and len(designed_layout) > len(poses):
        poses = _laid_out(designed_layout, laying)
    program.plan.layout = [(each @ program.plan.to_photo).tolist() for each in poses]
    return program


def _laid_out(poses: Sequence[Floats], laying: Laying) -> list[Floats]:
    """From poses in the design's millimetres, to poses in the photo's pixels."""
    corners = laying.parts[0].part.body.corners()[:3].astype(np.float32)
    to_pixels = cv2.getAffineTransform(corners, laying.to_pixels(corners).astype(np.float32))
    matrix = np.vstack([to_pixels, (0, 0, 1)])
    return [matrix @ each @ np.linalg.inv(matrix) for each in poses]


def _further_boards(
    locator: BoardLocator, program: Program, example: Example, pictures: dict[str, Picture]
) -> dict[str, Board]:
    """Those of the first photo, but for the reference. They say how many a frame must have."""
    plan = program.plan
    if plan.views:
        plan.seams = locator.seams(pictures)
        return {}
    places = locator.places(pictures[""], len(plan.layout) or 1)
    if places and not plan.fixed:
        stranger = largest_stranger(pictures[""], [each.sighting for each in places], 0)
        plan.beside = round(stranger.area, 2) if stranger else 0
    if not plan.layout:
        return {}
    if len(places) >= len(plan.layout):
        plan.layout = [each.sighting.pose.tolist() for each in places]
    middle = np.divide(program.mask.shape[::-1], 2)
    taught = (np.array(plan.to_photo) @ (*middle, 1))[:2]
    own = min(
        places, key=lambda it: np.hypot(*(it.sighting.to_frame(middle) - taught)), default=None
    )
    boards = {
        f"{example.id} ({number})": locator.board(pictures[""], place.sighting, True)
        for number, place in enumerate(places, 1)
        if place is not own and place.found and not place.mark
    }
    return {name: board for name, board in boards.items() if not board.doubt}
