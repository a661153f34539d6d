"""component-classify: accuracy, speed and doubt, through the real commands."""

import json
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.classify_frames import spoilt_frames
from benchmarks.classify_unknown import FAMILIAR, FRESH, unknown_parts
from benchmarks.report import SHARED_DATA, Row, linelens, listed, scratch, share_row
from linelens.inspection.loading import load_inspector
from linelens.models.registry import Registry
from linelens.sdk import Bundle, Example, Report, Sample, onnx_session, read_classes, read_picture
from linelens_plugins.component_classify.inspector import ComponentClassify, ExpectedPart

INSPECTOR = ComponentClassify.name
LOOSE, BOARD, SIMULATED = "loose-components", "board-components", "simulated"
UNSEEN_SEED = 2027


def sections() -> dict[str, Callable[[], Iterable[Row]]]:
    real = {
        "classify-loose": partial(_trained, LOOSE),
        "classify-board": partial(_trained, BOARD),
    }
    return {"classify-simulated": _simulated} | _with_shared_data(real)


def long_sections() -> dict[str, Callable[[], Iterable[Row]]]:
    """These train many networks, so they run only when they are named."""
    return _with_shared_data(
        {
            "classify-paper": _paper,
            "classify-left-out-loose": partial(_left_out, LOOSE, 5),
            "classify-left-out-board": partial(_left_out, BOARD, 1),
        }
    )


def _with_shared_data(
    named: dict[str, Callable[[], Iterable[Row]]],
) -> dict[str, Callable[[], Iterable[Row]]]:
    if SHARED_DATA.is_dir():
        return named
    return dict.fromkeys(named, lambda: [Row("Real photos", "../shared/data is missing")])


def _simulated() -> Iterator[Row]:
    frames = scratch() / SIMULATED
    linelens("simulate", INSPECTOR, "--out", frames, "--count", 2200, "--seed", UNSEEN_SEED)
    scores = json.loads(linelens("eval", INSPECTOR, frames, "--json"))
    bundle = Bundle.open(ComponentClassify.shipped_model)
    yield share_row("Simulated parts, unseen seed: right", scores["accuracy"])
    yield from _doubt(SIMULATED, scores, bundle, frames)
    yield _speed(SIMULATED, bundle)
    inspector = load_inspector(ComponentClassify, bundle)
    sample = Sample({"": read_picture(next(frames.glob("fan/*")))}, ExpectedPart(label="fan"))
    cost = _milliseconds(lambda: inspector.inspect([sample]))
    yield Row("A raw 808×608 frame, from pixels to report", f"{cost:.2f} ms")
    for what, drawings in (("that shaped its training", FAMILIAR), ("of other kinds", FRESH)):
        passes = Counter(
            kind
            for kind, picture in unknown_parts(drawings, 500)
            if inspector.inspect([Sample({"": picture}, ExpectedPart())])[0].outcome == "pass"
        )
        yield Row(f"Drawn things {what}: pass, of 500", f"{passes.total()} ({listed(passes)})")
    if SHARED_DATA.is_dir():
        outcomes = _outcomes(SHARED_DATA)
        yield Row("Real photos, shipped model", listed(outcomes))


def _trained(name: str) -> Iterator[Row]:
    took, scores = _train_and_score(name)
    yield Row(f"{name}: `train`", f"{took:.0f} s")
    yield share_row(f"{name}: right, of {scores['count']}", scores["accuracy"])
    yield share_row(f"{name}: averaged over classes", scores["balanced_accuracy"])
    bundle = Registry(scratch()).find(name).open()
    yield from _doubt(name, scores, bundle, SHARED_DATA / name)
    yield _speed(name, bundle)


def _doubt(name: str, scores: dict[str, Any], bundle: Bundle, dataset: Path) -> Iterator[Row]:
    review = scores["review_rate"]
    yield Row(f"{name}: review", f"{review:.1%}")
    yield Row(f"{name}: firmly misnamed", f"{scores['escapes']} of {scores['count']}")
    inspector = load_inspector(ComponentClassify, bundle)
    photos = read_classes(dataset, "test")
    some = (read_picture(each.files[""]) for each in photos[:: -(-len(photos) // 200)])
    outcomes: Counter[str] = Counter()
    for frame in spoilt_frames(some):
        (named,) = inspector.inspect([Sample({"": frame}, ExpectedPart())])
        # Expecting whatever the model sees is the one way in which a frame could pass.
        hopeful = Sample({"": frame}, ExpectedPart(label=named.findings[0].label))
        outcomes[inspector.inspect([hopeful])[0].outcome] += 1
    what = f"{name}: black, white, noise and blurred frames"
    yield Row(what, listed(outcomes))


def _speed(name: str, bundle: Bundle) -> Row:
    ours, theirs = _inference_ms(bundle.read("model.onnx")), _inference_ms(_resnet())
    measured = f"{theirs / ours:.0f}× ({ours:.2f} ms against {theirs:.0f} ms)"
    return Row(f"{name}: inference against ResNet-50", measured)


def _paper() -> Iterator[Row]:
    from benchmarks.paper_classifiers import frozen_resnet, model_4

    for name in (LOOSE, BOARD):
        _, ours = _train_and_score(name)
        for design, run in (("frozen ResNet-50", frozen_resnet), ("Model 4", model_4)):
            if (theirs := run(SHARED_DATA / name)) is None:
                yield Row(f"{name}: {design}", "its weights cannot be downloaded")
                continue
            measured = f"{theirs[0]:.1%} right, {theirs[1]:.1%} averaged over classes"
            yield Row(f"{name}: {design}", f"{measured}; ours {ours['accuracy']:.1%} right")


def _left_out(name: str, seeds: int) -> Iterator[Row]:
    """Each class in turn, with nothing expected: any firm name for a part is then a pass."""
    from linelens_plugins.component_classify.training.options import Options
    from linelens_plugins.component_classify.training.train import train

    taught, tests = (read_classes(SHARED_DATA / name, split) for split in ("train", "test"))
    stopped, passed = list[bool](), list[bool]()
    for seed, label in product(range(seeds), sorted({str(each.label) for each in taught})):
        (out := scratch() / f"{name}-{seed}-{label}").mkdir()
        bundle = train(
            INSPECTOR, [it for it in taught if it.label != label], out, Options(seed=seed)
        )
        own, others, names = left_out_scores(bundle, label, taught, tests)
        stopped += own
        passed += others
        measured = f"{sum(own)} of {len(own)} stopped; {sum(others)} of {len(others)} known pass"
        yield Row(f"Without {label}, seed {seed}", f"{measured}; passed as: {listed(names)}")
    yield share_row(f"{name}: stopped, of {len(stopped)}", statistics.mean(stopped))
    yield share_row(f"{name}: known ones that pass, of {len(passed)}", statistics.mean(passed))


def left_out_scores(
    bundle: Bundle, label: str, taught: list[Example], tests: list[Example]
) -> tuple[list[bool], list[bool], Counter[str]]:
    """Whether each picture of `label` is stopped, and each other test passes; the wrong names."""
    inspector = load_inspector(ComponentClassify, bundle)

    def look(example: Example, expected: str | None) -> Report:
        picture = read_picture(example.files[""], inspector.enough_pixels)
        return inspector.inspect([Sample({"": picture}, ExpectedPart(label=expected))])[0]

    own = [look(each, None) for each in taught + tests if each.label == label]
    others = [look(each, each.label).outcome == "pass" for each in tests if each.label != label]
    names = Counter(each.findings[0].label for each in own if each.outcome == "pass")
    return [each.outcome != "pass" for each in own], others, names


@cache
def _train_and_score(name: str) -> tuple[float, dict[str, Any]]:
    started = time.monotonic()
    linelens("train", INSPECTOR, SHARED_DATA / name, "--name", name)
    took = time.monotonic() - started
    scores = linelens("eval", INSPECTOR, SHARED_DATA / name, "--model", name, "--json")
    return took, json.loads(scores)


@cache
def _resnet() -> bytes:
    from benchmarks.paper_classifiers import export_resnet

    export_resnet(scratch() / "resnet.onnx")
    return (scratch() / "resnet.onnx").read_bytes()


def _outcomes(*arguments: object) -> Counter[str]:
    lines = linelens("inspect", INSPECTOR, "--json", *arguments).splitlines()
    return Counter(json.loads(line)["outcome"] for line in lines)


def _inference_ms(model: bytes) -> float:
    session = onnx_session(model)
    (taken,) = session.get_inputs()
    pixels = np.random.default_rng(0).random((1, *taken.shape[1:]), np.float32)
    return _milliseconds(lambda: session.run(None, {taken.name: pixels}))


def _milliseconds(run: Callable[[], object]) -> float:
    """The median over a second and a half, on one thread."""
    cv2.setNumThreads(1)
    times: list[float] = []
    while sum(times) < 1.5:
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)
