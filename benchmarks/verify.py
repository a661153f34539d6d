"""defect-verify: kinds, escapes, guards and speed, through the real commands."""

import json
import resource
import shutil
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

from benchmarks.report import SHARED_DATA, Row, linelens, listed, scratch, share_row
from benchmarks.verify_spoilt import spoilt_patches
from linelens.inspection.loading import load_inspector
from linelens.inspection.offline import FileInspector
from linelens.inspection.steps import make_step, unregistered_model
from linelens.models.registry import Registry
from linelens.sdk import (
    Bundle,
    Example,
    NoOptions,
    Picture,
    Report,
    Sample,
    onnx_session,
    read_picture,
)
from linelens_plugins.defect_verify.inspector import DefectVerify
from linelens_plugins.defect_verify.patches import read_patches
from linelens_sim.dataset import render, write_dataset
from linelens_sim.scenes.patches import PSEUDO, SIDE, TRUE, PatchScene, render_patch
from linelens_sim.scenes.patches.referenced import LAYOUT, render_with_reference

INSPECTOR = DefectVerify.name
PAIRS, JOINTS = "agdd-two-lights", "solder-joints"
UNSEEN_SEED = 2027

Sections = dict[str, Callable[[], Iterable[Row]]]


def sections() -> Sections:
    return {
        "verify-simulated": _simulated,
        "verify-marks": _marks,
        "verify-reference": _reference,
        "verify-speed": _speed,
    }


def long_sections() -> Sections:
    """These train networks, for minutes each."""
    real = {
        "verify-deeppcb": partial(_real, "deeppcb"),
        "verify-pku": partial(_real, "pku-colour"),
        "verify-agdd": partial(_real, PAIRS),
        "verify-solder": partial(_real, JOINTS),
        "verify-retraining": _retraining,
        "verify-agdd-views": _real_views,
    }
    return (real if SHARED_DATA.is_dir() else {}) | {
        "verify-training": _training_time,
        "verify-paper": _paper,
    }


def _simulated() -> Iterator[Row]:
    patches = _unseen(2400)
    scores = _evaluate(patches)
    yield share_row(f"True against pseudo, of {scores['count']}", scores["true_or_pseudo"])
    yield share_row("Kinds right", scores["accuracy"])
    yield share_row("Cleared at 0.5% escapes", scores["cleared_at_escapes"]["0.5%"])
    yield from _at_threshold(scores)
    yield _spoilt(Bundle.open(DefectVerify.shipped_model), patches, "dust")


def _marks() -> Iterator[Row]:
    inspector, rng = _shipped(), np.random.default_rng(UNSEEN_SEED)
    outcomes, found, extra, overlaps = Counter[str](), Counter[bool](), 0, []
    for _ in range(count := 400):
        kinds = rng.permutation([rng.choice(list(TRUE)), rng.choice(list(PSEUDO))]).tolist()
        shot = render_patch(kinds, rng)
        report = _inspect(inspector, shot.views)
        outcomes[report.outcome] += 1
        extra += max(len(report.findings) - len(kinds), 0)
        for mark in shot.truth["marks"]:
            boxes = [each.box for each in report.findings if each.label == mark["label"]]
            best = max((_overlap(box, mark["box"]) for box in boxes), default=0)
            found[mark["label"] in TRUE] += best > 0
            overlaps += [best] if best else []
    yield Row("A true defect beside a false call", listed(outcomes))
    yield share_row("The defect is named, with a box that touches it", found[True] / count)
    yield share_row("The false call is too", found[False] / count)
    yield Row("Those boxes: median intersection over union", f"{statistics.median(overlaps):.2f}")
    yield Row("Findings beyond the two", f"{extra} in {count} patches")
    for pixels in (0, 3, 6):
        right = 0
        for index in range(200):
            shot = render_patch([[*TRUE, *PSEUDO][index % 6]], np.random.default_rng([1, 2, index]))
            side = cv2.copyMakeBorder(shot.views["side"], pixels, 0, 0, 0, cv2.BORDER_REPLICATE)
            report = _inspect(inspector, {**shot.views, "side": side[: len(side) - pixels]})
            right += report.outcome == ("pass" if shot.good else "fail")
        yield share_row(f"Firmly right, {pixels} pixels further out of register", right / 200)


def _reference() -> Iterator[Row]:
    inspector, groups = _shipped(), ([LAYOUT], list(TRUE), [*PSEUDO, "good"])
    for labels, artwork in product(groups, (True, False)):
        passes = Counter[bool]()
        for index in range(count := 120):
            rng = np.random.default_rng([UNSEEN_SEED, artwork, index])
            views = render_with_reference(labels[index % len(labels)], rng, artwork).views
            passes[True] += _inspect(inspector, views).outcome == "pass"
            lit = {name: view for name, view in views.items() if name != "reference"}
            passes[False] += _inspect(inspector, lit).outcome == "pass"
        what = f"{', '.join(labels)}: pass alone; with {'artwork' if artwork else 'a good board'}"
        yield Row(what, f"{passes[False]}; {passes[True]} of {count}")


def _speed() -> Iterator[Row]:
    """The mean over patches, as one in doubt costs more, of the best of three rounds."""
    from benchmarks.verify_paper import export_cnn2

    export_cnn2(scratch() / "cnn2.onnx")
    theirs = onnx_session((scratch() / "cnn2.onnx").read_bytes())
    inspector, scene = _shipped(), PatchScene()
    shots = [render(scene, UNSEEN_SEED, index, bad=index >= 150) for index in range(300)]
    ours, pixels = inspector.bundle.session(), np.zeros((1, 6, SIDE, SIDE), np.uint8)
    floats = pixels.astype(np.float32)
    runs = (
        lambda _: theirs.run(None, {"pictures": floats}),
        lambda _: ours.run(None, {"pictures": pixels}),
        lambda shot: _inspect(inspector, shot.views),
    )
    cv2.setNumThreads(1)
    seconds = np.full((len(runs), len(shots)), np.inf)
    for _, first, number in product(range(3), range(0, len(shots), 20), range(len(runs))):
        for place in range(first, first + 20):
            started = time.thread_time()
            runs[number](shots[place])
            seconds[number, place] = min(seconds[number, place], time.thread_time() - started)
    cnn2, network, whole = 1000 * seconds.mean(1)
    for what, took in (("Our network against CNN2", network), ("With checks and boxes", whole)):
        measured = f"{cnn2 / took:.1f}× ({took:.1f} ms against {cnn2:.1f} ms)"
        yield Row(what, measured)


def _real(name: str) -> Iterator[Row]:
    started = _cpu_seconds()
    _train(SHARED_DATA / name, name)
    yield Row("Processor time to train", f"{(_cpu_seconds() - started) / 60:.1f} min")
    scores = _evaluate(SHARED_DATA / name, "--model", name)
    yield share_row(f"Kinds right, of {scores['count']}", scores["accuracy"])
    yield share_row("Cleared at 1% escapes", scores["cleared_at_escapes"]["1%"])
    yield from _at_threshold(scores)
    bundle = Registry(scratch()).find(name).open()
    yield _spoilt(bundle, SHARED_DATA / name, "good")
    inspector = load_inspector(DefectVerify, bundle)
    examples = read_patches(SHARED_DATA / name, "test", bundle.manifest.views)[::10]
    patches = [{view: read_picture(file) for view, file in e.files.items()} for e in examples]
    started = time.process_time()
    for views in patches:
        _inspect(inspector, views)
    yield Row("A patch", f"{1000 * (time.process_time() - started) / len(patches):.0f} ms")


def _retraining() -> Iterator[Row]:
    """From a quarter of the shots. What it stops among the others is reviewed, and learnt."""
    dataset, examples = scratch() / "reviewed", read_patches(SHARED_DATA / JOINTS, "train", [])
    first = set(sorted({each.id.rpartition("_")[0] for each in examples})[::4])

    def add(some: list[Example]) -> None:
        for each in some:
            (dataset / str(each.label)).mkdir(parents=True, exist_ok=True)
            shutil.copy(each.files[""], dataset / str(each.label))

    def scored(what: str, bundle: Bundle) -> Row:
        files = FileInspector(
            make_step("", DefectVerify, unregistered_model(bundle.folder)), DefectVerify
        )
        scores = files.inspector.evaluate(SHARED_DATA / JOINTS, files.judge).model_dump()
        return Row(what, f"{scores['escapes']} escapes, {scores['cleared']:.1%} cleared")

    add(taught := [each for each in examples if each.id.rpartition("_")[0] in first])
    _train(dataset, "first")
    start = Registry(scratch()).find("first").open()
    yield scored(f"Trained on {len(taught)} patches", start)
    inspector, rest = load_inspector(DefectVerify, start), [e for e in examples if e not in taught]
    reports = (_inspect(inspector, {"": read_picture(each.files[""])}) for each in rest)
    add(stopped := [e for e, report in zip(rest, reports, strict=True) if report.outcome != "pass"])
    (out := scratch() / "retrained").mkdir()
    started = _cpu_seconds()
    retrained = DefectVerify.trainer.retrain(start, inspector.settings, dataset, out)
    yield Row("Processor time to retrain", f"{_cpu_seconds() - started:.0f} s")
    yield scored(f"Retrained with {len(stopped)} reviews of {len(rest)} patches", retrained)


def _real_views() -> Iterator[Row]:
    right = {}
    for views in ("back,front", "back", "front"):
        name = PAIRS if "," in views else f"{PAIRS}-{views}"
        _train(SHARED_DATA / PAIRS, name, f"views={views}")
        right[views] = _evaluate(SHARED_DATA / PAIRS, "--model", name)["accuracy"]
    both = right.pop("back,front")
    for view, share in right.items():
        yield Row(f"Kinds right from {view}", f"{share:.1%}, against {both:.1%} from both")


def _training_time() -> Iterator[Row]:
    patches, started, worked = _simulate(1000, 1), time.monotonic(), _cpu_seconds()
    linelens("train", INSPECTOR, patches, "--name", "timed")
    took = time.monotonic() - started
    measured = f"{took:.0f} s, and {_cpu_seconds() - worked:.0f} s of processor time"
    yield Row("`train` on 1,000 pairs of 256×256", measured)
    scores = _evaluate(_unseen(2400), "--model", "timed")
    yield share_row("That model: true against pseudo", scores["true_or_pseudo"])


def _paper() -> Iterator[Row]:
    """True against pseudo on close crops, where every design can learn in minutes."""
    from benchmarks import verify_paper as paper

    dataset, unseen = scratch() / "crops", scratch() / "unseen-crops"
    write_dataset(paper.CloseCrops(), dataset, 2400, seed=1)
    write_dataset(paper.CloseCrops(), unseen, 1200, UNSEEN_SEED)
    right, seconds = {}, {}
    for views in ("coaxial,side", "coaxial", "side"):
        name, started = f"crops-{views.replace(',', '-')}", _cpu_seconds()
        _train(dataset, name, f"views={views}", "epochs=24")
        seconds[views] = _cpu_seconds() - started
        right[views] = _evaluate(unseen, "--model", name)["true_or_pseudo"]
        yield share_row(f"Ours, {views}, in {seconds[views]:.0f} s", right[views])
    both, ours_took = right.pop("coaxial,side"), seconds["coaxial,side"]
    yield Row("Two views beat either alone", "yes" if both > max(right.values()) else "no")
    train, test = paper.read_pairs(dataset), paper.read_pairs(unseen)
    for design, teach in (
        ("CNN2", partial(paper.train_network, paper.cnn2, seconds=ours_took)),
        ("CNN1", partial(paper.train_network, paper.cnn1, seconds=ours_took)),
        ("Fine-tuned", partial(paper.train_network, paper.FineTuned, seconds=ours_took)),
        ("Features and SVM", paper.train_svm),
    ):
        started = _cpu_seconds()
        run = teach(train)
        took, right[design] = _cpu_seconds() - started, paper.accuracy(run, test)
        yield share_row(f"{design}, in {took:.0f} s", right[design])
    errors = (1 - both) / (1 - right["CNN2"])
    yield Row("Our errors against CNN2's", f"{errors:.2f}")


def _at_threshold(scores: dict[str, Any]) -> Iterator[Row]:
    rate = scores["escape_rate"]
    measured = f"{scores['escapes']}, {rate:.2%} (bound {scores['escape_bound']:.2%})"
    yield Row("Default threshold: escapes", measured)
    yield share_row("Default threshold: cleared", scores["cleared"])
    yield share_row("Default threshold: review", scores["review_rate"])


def _spoilt(bundle: Bundle, dataset: Path, label: str) -> Row:
    """The unrelated pictures are from every other real set."""
    inspector = load_inspector(DefectVerify, bundle)
    examples = [e for e in read_patches(dataset, "test", bundle.manifest.views) if e.label == label]
    patches = [{v: read_picture(file) for v, file in each.files.items()} for each in examples[:40]]
    unrelated = []
    for folder in sorted(set(SHARED_DATA.glob("*/")) - {dataset}):
        files = sorted(file for file in folder.rglob("*") if file.suffix in (".jpg", ".png"))
        unrelated += [read_picture(file, 256) for file in files[:: len(files) // 20 + 1]]
    spoilt = spoilt_patches(patches, unrelated)
    outcomes = Counter(_inspect(inspector, views).outcome for views in spoilt)
    return Row("Black, saturated or unrelated", listed(outcomes))


@cache
def _shipped() -> DefectVerify:
    return load_inspector(DefectVerify, Bundle.open(DefectVerify.shipped_model))


def _inspect(inspector: DefectVerify, views: dict[str, Picture]) -> Report:
    return inspector.inspect([Sample(views, NoOptions())])[0]


def _simulate(count: int, seed: int) -> Path:
    if not (folder := scratch() / f"patches-{count}-{seed}").exists():
        linelens("simulate", INSPECTOR, "--out", folder, "--count", count, "--seed", seed)
    return folder


def _unseen(count: int) -> Path:
    """Of the six kinds alone: a patch with nothing in it is too easy a false call."""
    shutil.rmtree(_simulate(count, UNSEEN_SEED) / "good", ignore_errors=True)
    return _simulate(count, UNSEEN_SEED)


def _train(dataset: Path, name: str, *options: str) -> None:
    if name not in Registry(scratch()).names():
        linelens("train", INSPECTOR, dataset, "--name", name, *(f"--set={o}" for o in options))


def _evaluate(*arguments: object) -> dict[str, Any]:
    return json.loads(linelens("eval", INSPECTOR, "--json", *arguments))


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _overlap(one: tuple[int, ...], other: tuple[int, ...]) -> float:
    starts, sizes = np.array([one[:2], other[:2]]), np.array([one[2:], other[2:]])
    shared = ((starts + sizes).min(0) - starts.max(0)).clip(0).prod()
    return shared / (sizes.prod(1).sum() - shared)
