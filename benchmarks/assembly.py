"""assembly-detect: the sections, and those of them that need real data."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks import assembly_simulated as simulated
from benchmarks import assembly_tools as tools
from benchmarks.ocr_tools import share
from benchmarks.report import SHARED_DATA, Row
from linelens.sdk import Outcome, read_picture

Sections = dict[str, Callable[[], Iterator[Row]]]


def sections() -> Sections:
    return {
        "assembly-detection": simulated.detection,
        "assembly-faults": simulated.faults,
        "assembly-absent": simulated.absent,
        "assembly-speed": simulated.speed,
    }


def long_sections() -> Sections:
    return {
        "assembly-smps": partial(real_boxes, "smps-parts"),
        "assembly-aoi": partial(real_boxes, "aoi-chips"),
        "assembly-ablation": partial(simulated.ablation, 200),
        "assembly-ablation-full": partial(simulated.ablation, 5000),
    }


def real_boxes(name: str) -> Iterator[Row]:
    dataset = SHARED_DATA / name
    with TemporaryDirectory() as home:
        model, seconds = tools.train(Path(home), dataset)
        map50 = tools.evaluate(Path(home), dataset, "--model", "m")["map50"]
        yield Row(f"{name}: training", f"{seconds / 60:.1f} min")
        yield Row("mAP50", f"{map50:.1%}")
        if (dataset / "boards.csv").exists():
            yield from one_of_each(dataset, model)
            yield from out_of_view(dataset, model)


def one_of_each(dataset: Path, model: Path) -> Iterator[Row]:
    inspect, named, passed = tools.inspector(model), [], []
    expect = dict.fromkeys((dataset / "classes.txt").read_text().split(), 1)
    for row in csv.DictReader((dataset / "boards.csv").read_text().splitlines()):
        if "/test/" in row["file"]:
            report = inspect((dataset / row["file"]).read_bytes(), expect)
            if row["missing"]:
                named.append(f"missing {row['missing']}" in [each.text for each in report.findings])
            else:
                passed.append(report.outcome is Outcome.PASS)
    yield Row("Missing parts named", share(sum(named), len(named)))
    yield Row("Complete boards that pass", share(sum(passed), len(passed)))


def out_of_view(dataset: Path, model: Path) -> Iterator[Row]:
    """Complete boards, cut from each side. Only the parts that are left in view are expected."""
    inspect, passed = tools.inspector(model), {lost: list[bool]() for lost in (0.1, 0.25, 0.5)}
    for file, turns in product(sorted(dataset.glob("images/test/*golden*")), range(4)):
        photo = read_picture(file)
        yellow = np.rot90(photo[..., 0].astype(int) - photo[..., 2] > 60, turns).astype(np.uint8)
        pieces = cv2.connectedComponentsWithStats(yellow)[2][1:]
        left, _, width, _, _ = pieces[pieces[:, cv2.CC_STAT_AREA].argmax()]
        for lost, own in passed.items():
            cropped = np.rot90(photo, turns)[:, (cut := round(left + lost * width)) :]
            slid = np.pad(cropped, ((0, 0), (0, cut), (0, 0)), "edge")
            for each in (cropped, slid):
                picture = np.ascontiguousarray(np.rot90(each, -turns))
                seen = Counter(part.label for part in inspect(picture).findings)
                own.append(bool(seen) and inspect(picture, seen).outcome is Outcome.PASS)
    for lost, own in passed.items():
        title = f"Boards {lost:.0%} out of the picture that pass"
        yield Row(title, share(sum(own), len(own)))
