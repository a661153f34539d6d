"""Learning on the line: the loop from review to promotion, and drift."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from benchmarks import learning_drift
from benchmarks.learning_drift import CLASSIFY, SEED
from benchmarks.learning_loop import Part, learn_a_new_part
from benchmarks.learning_parts import NEW_PART, new_part
from benchmarks.report import SHARED_DATA, Row, linelens, scratch
from linelens.models.registry import Registry
from linelens.sdk import Shot, find_scene, read_classes
from linelens_sim.dataset import render
from linelens_sim.drift import Drift

LOOSE = SHARED_DATA / "loose-components"
_FADE = Drift(brightness=0.7), "light fading by 30%"
_BLUR = Drift(blur=4), "blur growing to 4 pixels"


def sections() -> dict[str, Callable[[], Iterable[Row]]]:
    return {
        "learning-loop": _simulated,
        "learning-real": partial(_real, "diode"),
        "drift-fade": partial(learning_drift.worsening, CLASSIFY, *_FADE),
        "drift-focus": partial(learning_drift.worsening, CLASSIFY, *_BLUR),
        "drift-steady": learning_drift.steady,
    }


def long_sections() -> dict[str, Callable[[], Iterable[Row]]]:
    return {
        "learning-real-others": partial(_real, "capacitor", "led", "resistor"),
        "drift-fade-verify": partial(learning_drift.worsening, "defect-verify", *_FADE),
        "drift-fade-ocr": partial(learning_drift.worsening, "char-ocr", *_FADE),
    }


def _simulated() -> Iterator[Row]:
    """From the shipped model. One frame in four shows the new part."""
    scene = find_scene(CLASSIFY)
    running = [new_part(SEED, n) if n % 4 == 0 else render(scene, SEED, n) for n in range(176)]
    test = [new_part(SEED + 1, n) for n in range(100)]
    test += (render(scene, SEED + 1, n) for n in range(550))
    parts = [[_part(shot) for shot in shots] for shots in (running, test)]
    yield from learn_a_new_part(scratch() / "loop", {}, parts[0], NEW_PART, parts[1])


def _real(*held_out: str) -> Iterator[Row]:
    """The line runs on `train`. The first model's dataset is gone by the time of the retrain."""
    if not LOOSE.is_dir():
        yield Row("Real photos", "../shared/data is missing")
        return
    running, test = (
        [Part(str(each.label), each.files[""].read_bytes()) for each in read_classes(LOOSE, split)]
        for split in ("train", "test")
    )
    for new in held_out:
        folder = scratch() / f"without-{new}"
        shutil.copytree(LOOSE / "train", folder, ignore=shutil.ignore_patterns(new))
        linelens("train", CLASSIFY, folder, "--name", folder.name)
        shutil.rmtree(folder)
        models = {"parts": Registry(scratch()).find(folder.name).folder}
        yield from learn_a_new_part(folder, models, running, new, test)


def _part(shot: Shot) -> Part:
    return Part(shot.label, shot.encoded()[""])
