"""How well a design is laid on one photo, and whether a wrong design is refused.

The centres in program_laying_centres.csv are model-labelled: each is the middle of a body as it
shows in an enlarged crop with no overlay, for about eight parts that are spread over the board.
"""

import csv
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from benchmarks.report import SHARED_DATA, Row, listed, scratch
from linelens.sdk import LinelensError, Picture
from linelens_plugins.assembly_detect.design import Laying, lay_design, read_design
from linelens_sim.scenes import smt

CAD = "boards-with-cad/"
SENSOR, AMPLIFIER = "circuit-board/", "bare-and-populated/"
STICK, OLD_ULX, ULX = (
    f"{CAD}{each}/" for each in ("butterstick-r1.0a", "ulx3s-v1.8", "ulx3s-v3.0.3")
)
# One design and photo of each product.
PRODUCTS = [
    (f"{SENSOR}sensor-pos.csv", f"{SENSOR}train/good/extra_images-normal_1.jpg"),
    (f"{AMPLIFIER}pnp.csv", f"{AMPLIFIER}good/populated_11.jpg"),
    (f"{STICK}ButterStick-r1.0a-top-pos.csv", f"{STICK}top.jpg"),
    (f"{CAD}glasgow-revC3/glasgow.kicad_pcb", f"{CAD}glasgow-revC3/top.jpg"),
    (f"{CAD}micro8088-v1.1/8088-FE2010A-SBC.kicad_pcb", f"{CAD}micro8088-v1.1/top.jpg"),
    (f"{CAD}monster-fdc-v1.0/isa_monster_fdc.kicad_pcb", f"{CAD}monster-fdc-v1.0/top.jpg"),
    (f"{CAD}otterpill-v1.1/OtterPill.kicad_pcb", f"{CAD}otterpill-v1.1/top.jpg"),
    (f"{OLD_ULX}ulx3s-top.pos", f"{OLD_ULX}top.jpg"),
]
ULX_PHOTOS = [(OLD_ULX, "top"), (OLD_ULX, "bottom")]
ULX_PHOTOS += [(ULX, name) for name in ("top", "bottom", "top2", "bottom2")]
PAIRS = [
    *PRODUCTS[:-1],
    (f"{STICK}ButterStick-r1.0a-bottom-pos.csv", f"{STICK}bottom.jpg"),
    *((f"{board}ulx3s.kicad_pcb", f"{board}{name}.jpg") for board, name in ULX_PHOTOS),
    *((f"{board}ulx3s-{name.strip('2')}.pos", f"{board}{name}.jpg") for board, name in ULX_PHOTOS),
]
MISLAID_MM = 1.5

design = cache(lambda name, side=None: read_design(SHARED_DATA / name, side))


def photo(name: str | Path) -> Picture:
    return cv2.imread(str(SHARED_DATA / name), cv2.IMREAD_COLOR_RGB)


@cache
def centres() -> dict[str, dict[str, tuple[float, float]]]:
    labels = defaultdict(dict)
    with Path(__file__).with_name("program_laying_centres.csv").open() as file:
        for row in csv.DictReader(file):
            labels[row["photo"]][row["ref"]] = float(row["x"]), float(row["y"])
    return labels


def errors_mm(laying: Laying, labels: dict[str, tuple[float, float]]) -> list[float]:
    laid = (each for each in laying.parts if each.part.ref in labels)
    return [
        np.hypot(*np.subtract(each.body.centre, labels[each.part.ref])) / laying.px_per_mm
        for each in laid
    ]


def attempt(*arguments: object) -> Laying | None:
    try:
        return lay_design(*arguments)
    except LinelensError:
        return None


def outcome(laying: Laying | None, labels: dict[str, tuple[float, float]]) -> str:
    if laying is None:
        return "refused"
    return "laid" if np.median(errors_mm(laying, labels) or [np.inf]) < MISLAID_MM else "mislaid"


def as_taken() -> Iterator[Row]:
    seconds = []
    for name, picture in PAIRS:
        arguments = design(name), photo(picture)
        start = time.process_time()
        laying = attempt(*arguments)
        seconds.append(time.process_time() - start)
        what = f"Real: {picture.removeprefix(CAD)} with {Path(name).name}"
        if laying is None:
            yield Row(what, "refused")
            continue
        errors = np.array(errors_mm(laying, centres()[picture]))
        figures = f"median {np.median(errors):.2f} mm, worst {errors.max():.2f} mm"
        yield Row(what, f"{figures}; {(errors <= 0.5).sum()} of {len(errors)} within 0.5 mm")
    yield Row("Processor time to lay one", f"{min(seconds):.1f} to {max(seconds):.1f} s")


def disturbed(picture: Picture, rng: np.random.Generator) -> tuple[Picture, np.ndarray]:
    """Turned by any angle, shrunk, shortened by up to 12% and tilted, with the homography."""
    height, width = picture.shape[:2]
    corners = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    middle = corners.mean(0)
    scale = rng.uniform(0.6, 1) * min(1, 2600 / max(width, height))
    shortened = (corners - middle) * rng.permutation([1, rng.uniform(0.88, 1)])
    tilted = (
        shortened / (1 + (corners - middle) @ rng.uniform(-0.06, 0.06, 2) / middle.max())[:, None]
    )
    turned = tilted @ cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), scale)[:, :2]
    turned = (turned - turned.min(0)).astype(np.float32)
    homography = cv2.getPerspectiveTransform(corners, turned)
    rim = np.median(np.vstack([picture[0], picture[-1], picture[:, 0], picture[:, -1]]), 0)
    soft = cv2.GaussianBlur(picture, (0, 0), 0.4 / scale)
    size = turned.max(0).astype(int).tolist()
    return cv2.warpPerspective(soft, homography, size, borderValue=rim.tolist()), homography


def turned_outcomes(seed: int) -> Iterator[tuple[str, str, str]]:
    rng = np.random.default_rng(seed)
    for name, picture in PAIRS:
        changed, homography = disturbed(photo(picture), rng)
        labels = centres()[picture]
        moved = cv2.perspectiveTransform(np.array([list(labels.values())]), homography)[0]
        yield (
            name,
            picture,
            outcome(attempt(design(name), changed), dict(zip(labels, moved, strict=True))),
        )


def other_units() -> Iterator[Row]:
    for (name, _), folder in zip(
        PRODUCTS, (f"{SENSOR}train/good", f"{AMPLIFIER}good"), strict=False
    ):
        layings = [
            attempt(design(name), photo(path)) for path in sorted((SHARED_DATA / folder).iterdir())
        ]
        laid = [each for each in layings if each]
        called = sum(len(each.disagreements) for each in laid)
        figures = f"{len(laid)} of {len(layings)} laid; {called} parts said to disagree"
        yield Row(f"Real: every photo of {folder}", figures)


def wrong_designs() -> Iterator[Row]:
    # Chance favours a design of few parts, so those meet every photo, and the others one each.
    few = [
        (name, picture) for name, own in PRODUCTS[:2] for _, picture in PRODUCTS if picture != own
    ]
    names, pictures = zip(*PRODUCTS[2:], strict=True)
    others = [*few, *zip(names, np.roll(pictures, 1), strict=True)]
    refused = sum(attempt(design(name), photo(picture)) is None for name, picture in others)
    yield Row(
        "Real: a design on the photo of another product", f"{refused} of {len(others)} refused"
    )
    sides = [
        (name, picture) for name, picture in PAIRS if "ulx3s.kicad" in name and "2.jpg" in picture
    ]
    flipped = (
        (design(name, "bottom" if "top" in picture else "top"), photo(picture))
        for name, picture in sides
    )
    refused = sum(attempt(*each) is None for each in flipped)
    yield Row("Real: a KiCad board with the wrong `side`", f"{refused} of {len(sides)} refused")


def simulated_trials(seeds: range) -> Iterator[tuple[str, Laying | None, dict, set[str]]]:
    """Each with its true centres, and the references of the parts that were left off."""
    for seed in seeds:
        rng = np.random.default_rng(seed)
        product = smt.make_product(rng, rng.uniform(25, 80), rng.uniform(20, 50))
        fitted = [part.ref for part in product.parts if part.fit]
        absent = set(rng.choice(fitted, len(fitted) // 10, replace=False).tolist())
        unit = smt.build(product, rng, [smt.Fault("missing", ref) for ref in sorted(absent)])
        shot = smt.photograph(
            unit, rng, smt.Light.random(rng), rng.uniform(11, 18), angle=rng.uniform(0, 360)
        )
        spots = np.array([[(part.x, part.y) for part in product.parts]])
        pixels = cv2.perspectiveTransform(spots, shot.homography)[0]
        labels = {part.ref: pixel for part, pixel in zip(product.parts, pixels, strict=True)}
        for kind, write in (("kicad_pcb", smt.write_kicad), ("csv", smt.write_positions)):
            write(product, path := scratch() / f"board.{kind}")
            yield kind, attempt(read_design(path), shot.picture), labels, absent


def simulated() -> Iterator[Row]:
    trials = list(simulated_trials(range(1000, 1008)))
    for kind, title in (("kicad_pcb", "a KiCad board"), ("csv", "a placement file")):
        own = [trial[1:] for trial in trials if trial[0] == kind]
        outcomes = Counter(outcome(laying, labels) for laying, labels, _ in own)
        errors = np.concatenate([errors_mm(laying, labels) for laying, labels, _ in own if laying])
        yield Row(
            f"Simulated products with {title}",
            f"{listed(outcomes)}; {(errors <= 0.5).mean():.1%} of centres within 0.5 mm",
        )
        states = Counter(
            (each.part.ref in absent, each.state == "absent")
            for laying, _, absent in own
            for each in (laying.parts if laying else ())
            if each.part.fit
        )
        found = f"{states[True, True]} of {states[True, True] + states[True, False]} found"
        false = f"{states[False, True]} of {states[False, True] + states[False, False]}"
        yield Row("Parts left off those boards", f"{found}; {false} fitted ones called absent")


def program_laying() -> Iterator[Row]:
    cv2.setNumThreads(1)
    yield from as_taken()
    outcomes = Counter(result for _, _, result in turned_outcomes(seed=100))
    yield Row("Real: the same, turned, shrunk and tilted at random", listed(outcomes))
    yield from other_units()
    yield from wrong_designs()
    yield from simulated()


def sections() -> dict:
    return {"program-laying": program_laying}
