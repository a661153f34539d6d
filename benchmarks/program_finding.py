"""How well a board and its parts are found in one photo, with no design."""

import time
from collections import Counter
from collections.abc import Iterator

import cv2
import numpy as np

from benchmarks.program_laying import PAIRS, design, photo
from benchmarks.report import Row
from linelens_plugins.assembly_detect.design import lay_design
from linelens_plugins.assembly_detect.program.finding import find_assembly, find_parts
from linelens_sim.scenes import smt

_UNSEEN_SEEDS = range(5000, 5030)


def score(parts, places: np.ndarray, wanted: set[int]) -> Counter[str]:
    """A part is found if a box has its centre on it. Any further box is spare."""
    centres = np.rint([part.body.centre[::-1] for part in parts]).astype(int).reshape(-1, 2)
    found = len(wanted & set(places[*centres.clip(0, np.subtract(places.shape, 1)).T]))
    return Counter(parts=len(wanted), found=found, spare=len(parts) - found)


def told(counts: Counter[str]) -> str:
    return f"{counts['found']} of {counts['parts']} parts, and {counts['spare']} spare boxes"


def simulated() -> Iterator[Row]:
    counts, whole, errors = Counter(), 0, []
    for seed in _UNSEEN_SEEDS:
        rng = np.random.default_rng(seed)
        unit = smt.build(smt.make_product(rng, *rng.uniform(25, 60, 2)), rng)
        scale, light = rng.uniform(10, 25), smt.Light.random(rng)
        made = smt.photograph(unit, rng, light, scale, angle=rng.uniform(0, 360))
        mask = find_assembly(made.picture)
        found = find_parts(made.picture, mask)
        counts += score(found.parts, made.bodies, set(np.unique(made.bodies)) - {0})
        whole += mask[made.assembly].all()
        errors.append(abs((found.px_per_mm or 0) / scale - 1))
    yield Row(f"{len(errors)} unseen products", told(counts))
    yield Row("Masks that hold the whole assembly", f"{whole} of {len(errors)}")
    yield Row("Error of the scale: median, most", f"{np.median(errors):.0%}, {max(errors):.0%}")


def real() -> Iterator[Row]:
    """Against the design as it is laid on the photo: its parts to be fitted that are not absent."""
    total, seconds = Counter(), []
    for name, path in dict.fromkeys(pair for pair in PAIRS if not pair[0].endswith(".pos")):
        picture = photo(path)
        laying = lay_design(design(name), picture)
        start = time.process_time()
        mask = find_assembly(picture)
        found = find_parts(picture, mask)
        seconds.append(time.process_time() - start)
        fitted = [each for each in laying.parts if each.part.fit and each.state != "absent"]
        fitted.sort(key=lambda each: -each.body.length * each.body.width)
        places = np.zeros(mask.shape, np.int32)
        for number, each in enumerate(fitted, 1):
            cv2.fillPoly(places, [np.rint(each.body.corners()).astype(np.int32)], number)
        counts = score(found.parts, places, set(range(1, len(fitted) + 1)))
        total += counts
        scale = f"scale {(found.px_per_mm or 0) / laying.px_per_mm - 1:+.0%}"
        yield Row(path, f"{told(counts)}; {scale}; {mask[places > 0].mean():.1%} in the mask")
    yield Row("All", told(total))
    yield Row("The slowest photo", f"{max(seconds):.1f} s")


def sections():
    return {"finder-simulated": simulated, "finder-real": real}
