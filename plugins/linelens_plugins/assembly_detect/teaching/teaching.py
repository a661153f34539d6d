"""From photos of good boards to a bundle. It needs neither torch nor a download."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from linelens import sdk
from linelens.sdk import Bundle, Finding, LinelensError, Picture
from linelens.training.golden import write_golden
from linelens.training.progress import say, track
from linelens_plugins.assembly_detect.boxes import Indexes
from linelens_plugins.assembly_detect.detection.spec import scaled
from linelens_plugins.assembly_detect.options import TeachingOptions
from linelens_plugins.assembly_detect.teaching.locating import make_template
from linelens_plugins.assembly_detect.teaching.memory import Features, Memories, Memory, Usual
from linelens_plugins.assembly_detect.teaching.registration import (
    Mask,
    Sighting,
    Template,
    warp,
)
from linelens_plugins.assembly_detect.teaching.retakes import FORMATS, recoded, retaken
from linelens_plugins.assembly_detect.teaching.taught import (
    ARRAYS,
    FEATURES,
    TaughtLimits,
    describe,
)

BACKBONE = "mobilenetv3_large_100.ra_in1k"
SHIPPED_FEATURES = Path(__file__).with_name(FEATURES)

_LEAST_PHOTOS, _MOST_PHOTOS, _LONGEST_SIDE = 3, 80, 3200
_MOST_REMEMBERED, _PIXELS_REMEMBERED = 32, 16_000_000
_LEAST_IN_VIEW = 0.8
_DEVIATIONS, _LEAST_LIMIT = 2.0, 4.5


def teach(name: str, files: Sequence[Path], out: Path, options: TeachingOptions) -> Bundle:
    photos = _read(files[:: -(-len(files) // _MOST_PHOTOS)])
    template = make_template([*photos.values()], options.megapixels * 1e6)
    sightings = _register(template, photos)
    watched = template.cells & np.all([each.in_view for each in sightings.values()], axis=0)

    # Each photo counts twice: as it is, and as it might have come out on another day.
    rng, session = np.random.default_rng(0), sdk.onnx_session(SHIPPED_FEATURES.read_bytes())
    boards = [each.board for each in sightings.values()]
    shots = _same_shots(boards, template.mask)
    boards += [template.relit(retaken(each, rng)) for each in boards]
    taken = len(boards)
    # Other formats widen only what is usual, at the places where they show. They set no limit.
    boards += _in_other_formats(template, [(photos[f], each) for f, each in sightings.items()], rng)
    sources = np.concatenate([shots, shots, np.resize(shots, len(FORMATS))])
    described = [describe(session, each) for each in track(boards, "Looking", len(boards))]
    kept = min(_MOST_REMEMBERED, max(_PIXELS_REMEMBERED // template.mask.size, 2 * _LEAST_PHOTOS))
    kept = min(kept, taken)
    memories = Memories([Memory(np.stack(each, 3)) for each in zip(*described[:kept], strict=True)])
    distances = np.array(
        [
            memories.distances(each, sources[:kept] == own)
            for each, own in zip(described, sources, strict=True)
        ]
    )
    least = memories.least_distances()
    scores = np.array(
        [
            Usual.of(distances[sources != own], watched, least).excess(each)[watched].max()
            for each, own in zip(distances[:taken], sources[:taken], strict=True)
        ]
    )
    likeness = float(np.median([each.likeness for each in sightings.values()]))
    limits = TaughtLimits(limit=_limit(scores), least_likeness=round(0.6 * likeness, 3))
    for file, score in zip(sightings, scores, strict=False):
        if score > 1.5 * limits.limit:
            say(f"{file} is unlike the rest. If it is not a good board, remove it and teach again.")

    (out / FEATURES).write_bytes(SHIPPED_FEATURES.read_bytes())
    arrays: dict[str, Any] = {
        f"memory{level}": each.features.astype(np.float16)
        for level, each in enumerate(memories.levels)
    }
    arrays |= {"look": template.look, "mask": template.mask, "to_search": template.to_search}
    arrays |= {**Usual.of(distances, watched, least)._asdict(), "watched": watched}
    np.savez(out / ARRAYS, **arrays, **template.landmarks._asdict())
    file, first = next(iter(sightings.items()))
    enough = int(min(photos[file].shape[:2]) / max(np.hypot(*first.pose[0, :2]), 1))
    manifest = sdk.Manifest(
        inspector=name,
        preprocessing={"taught": {"enough_pixels": enough}},
        thresholds=limits.model_dump(),
        metrics={"good_stopped": round(float((scores > limits.limit).mean()), 3)},
        origin={"pictures": len(sightings), "backbone": BACKBONE, **options.model_dump()},
        golden=write_golden(out, [({"": photos[file]}, [Finding(label="board")])]),
    )
    return Bundle.seal(out, manifest)


def _read(files: Sequence[Path]) -> dict[Path, Picture]:
    photos = {}
    for file in track(files, "Reading pictures", len(files)):
        try:
            photo = sdk.read_picture(file)
            photos[file] = scaled(photo, min(max(photo.shape), _LONGEST_SIDE))
        except sdk.Undecodable as error:
            say(f"Left out {error}")
    _check_enough(len(photos))
    return photos


def _register(template: Template, photos: dict[Path, Picture]) -> dict[Path, Sighting]:
    found = {file: template.find(photo) for file, photo in photos.items()}
    usual = np.median([each.likeness if each else 0 for each in found.values()])
    sightings = {}
    for file, each in found.items():
        if each is None or each.likeness < 0.7 * usual:
            say(f"Left out {file}: the board of the other photos is not in it.")
        elif each.in_view[template.cells].mean() < _LEAST_IN_VIEW:
            say(f"Left out {file}: the board is partly out of the picture.")
        else:
            sightings[file] = each
    _check_enough(len(sightings))
    return sightings


def _check_enough(count: int) -> None:
    if count < _LEAST_PHOTOS:
        raise LinelensError(
            f"teaching needs {_LEAST_PHOTOS} usable photos of good boards, and a dozen are better; "
            f"there are {count}"
        )


def _same_shots(boards: Sequence[Picture], mask: Mask) -> Indexes:
    """A number for each photo. Repeated shots share one, or they would vouch for each other."""
    samples = np.array([each[::4, ::4][mask[::4, ::4]].ravel() for each in boards], np.int16)
    gaps = np.array([abs(samples - each).mean(1) for each in samples])
    shots = (gaps <= 0.5 * np.median(gaps)).argmax(1)
    return shots if len(set(shots[: 2 * _LEAST_PHOTOS])) > 1 else np.arange(len(boards))


def _in_other_formats(
    template: Template, shots: Sequence[tuple[Picture, Sighting]], rng: np.random.Generator
) -> list[Picture]:
    size = template.look.shape[1], template.look.shape[0]
    return [
        template.relit(warp(recoded(photo, *kind, rng), sighting.pose, size))
        for kind, (photo, sighting) in zip(FORMATS, cycle(shots))
    ]


def _limit(scores: Features) -> float:
    """By the median and the spread round it, which a bad board among the photos cannot stretch."""
    middle = float(np.median(scores))
    deviation = 1.4826 * float(np.median(abs(scores - middle)))
    return round(max(middle + _DEVIATIONS * deviation, _LEAST_LIMIT), 3)
