"""defect-verify: kinds, escapes, guards and speed, through the real commands.

Set VERIFY_BENCH to a folder to keep datasets and trained models from one run to the next.
"""

import json
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.report import LINELENS, SHARED_DATA, Row
from benchmarks.verify_spoilt import spoilt_patches
from linelens.loading import load_inspector
from linelens.registry import Registry
from linelens.sdk import Bundle, NoOptions, Picture, Report, Sample, onnx_session, read_picture
from linelens_plugins.defect_verify.inspector import DefectVerify
from linelens_plugins.defect_verify.patches import read_patches
from linelens_sim.scenes.patches import PSEUDO, TRUE, render_patch

INSPECTOR = DefectVerify.name
PAIRS = "agdd-two-lights"
UNSEEN_SEED = 2027

Sections = dict[str, Callable[[], Iterable[Row]]]

_TEMPORARY = tempfile.TemporaryDirectory(prefix="linelens-")
_SCRATCH = Path(os.environ.get("VERIFY_BENCH", _TEMPORARY.name))


def sections() -> Sections:
    return {"verify-simulated": _simulated, "verify-marks": _marks, "verify-speed": _speed}


def long_sections() -> Sections:
    """These train networks, for minutes each; `verify-paper-full` for many hours."""
    real = {
        "verify-deeppcb": partial(_real, "deeppcb", 0.98, 0.98),
        "verify-pku": partial(_real, "pku-colour", 0.98, 0.98),
        "verify-agdd": partial(_real, PAIRS, 0.95, None),
        "verify-agdd-views": _real_views,
    }
    return (real if SHARED_DATA.is_dir() else {}) | {
        "verify-training": _training_time,
        "verify-paper": partial(_paper, brief=True),
        "verify-paper-full": partial(_paper, brief=False),
    }


def _simulated() -> Iterator[Row]:
    patches = _unseen(2400)
    scores = _evaluate(patches)
    yield _share(f"True against pseudo, of {scores['count']}", scores["true_or_pseudo"], 0.99)
    yield _share("Kinds right", scores["accuracy"], None)
    yield _share("False calls cleared at 0.5% escapes", scores["cleared_at_escapes"]["0.5%"], 0.95)
    yield from _at_threshold(scores, 0.005, 0.95)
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
    yield Row("A true defect beside a false call", _listed(outcomes))
    yield _share("The defect is named, with a box that touches it", found[True] / count, None)
    yield _share("The false call is too", found[False] / count, None)
    yield Row("Those boxes: median intersection over union", f"{statistics.median(overlaps):.2f}")
    yield Row("Findings beyond the two", f"{extra} in {count} patches")
    for pixels in (0, 3, 6):
        right = 0
        for index in range(200):
            shot = render_patch([[*TRUE, *PSEUDO][index % 6]], np.random.default_rng([1, 2, index]))
            side = cv2.copyMakeBorder(shot.views["side"], pixels, 0, 0, 0, cv2.BORDER_REPLICATE)
            report = _inspect(inspector, {**shot.views, "side": side[: len(side) - pixels]})
            right += report.outcome == ("pass" if shot.good else "fail")
        yield _share(f"Firmly right, {pixels} pixels further out of register", right / 200, None)


def _speed() -> Iterator[Row]:
    from benchmarks.verify_paper import export_cnn2

    export_cnn2(_SCRATCH / "cnn2.onnx")
    theirs = onnx_session((_SCRATCH / "cnn2.onnx").read_bytes())
    inspector, views = _shipped(), render_patch(["lack"], np.random.default_rng(0)).views
    ours, pixels = inspector.bundle.session(), np.dstack([*views.values()]).transpose(2, 0, 1)[None]
    floats, pixels = np.ascontiguousarray(pixels, np.float32), pixels.copy()
    runs = {
        "theirs": lambda: theirs.run(None, {"pictures": floats}),
        "ours": lambda: ours.run(None, {"pictures": pixels}),
        "whole": lambda: _inspect(inspector, views),
    }
    cv2.setNumThreads(1)
    times: dict[str, list[float]] = {name: [] for name in runs}
    for name, run in [each for each in runs.items() for _ in range(10)] * 15:
        started = time.thread_time()
        run()
        times[name].append(1000 * (time.thread_time() - started))
    cnn2, network, whole = map(statistics.median, times.values())
    measured = f"{cnn2 / network:.1f}× ({network:.1f} ms against {cnn2:.1f} ms)"
    yield Row("Our network against CNN2", measured, "3×", cnn2 / network >= 3)
    yield Row("With our checks and boxes too", f"{cnn2 / whole:.1f}× ({whole:.1f} ms)")


def _real(name: str, right: float, cleared: float | None) -> Iterator[Row]:
    _train(SHARED_DATA / name, name)
    scores = _evaluate(SHARED_DATA / name, "--model", name)
    yield _share(f"Kinds right, of {scores['count']}", scores["accuracy"], right)
    yield _share("Good patches cleared at 1% escapes", scores["cleared_at_escapes"]["1%"], cleared)
    yield from _at_threshold(scores, 0.01, 0.85)
    yield _spoilt(Registry(_SCRATCH).find(name).open(), SHARED_DATA / name, "good")


def _real_views() -> Iterator[Row]:
    right = {}
    for views in ("back,front", "back", "front"):
        name = PAIRS if "," in views else f"{PAIRS}-{views}"
        _train(SHARED_DATA / PAIRS, name, f"views={views}")
        right[views] = _evaluate(SHARED_DATA / PAIRS, "--model", name)["accuracy"]
    both = right.pop("back,front")
    for view, share in right.items():
        yield Row(f"Kinds right from {view}", f"{share:.1%}", f"under {both:.1%}", share < both)


def _training_time() -> Iterator[Row]:
    patches, started = _simulate(1000, 1), time.monotonic()
    _linelens("train", INSPECTOR, patches, "--name", "timed")
    took = time.monotonic() - started
    yield Row("`train` on 1,000 pairs of 256×256", f"{took:.0f} s", "under 600 s", took < 600)


def _paper(brief: bool) -> Iterator[Row]:
    """Briefly, each design gets a minute or two of processor time; else the paper's 100 epochs."""
    from benchmarks import verify_paper as paper

    dataset, right = _simulate(1000 if brief else 6200, 1), {}
    unseen = _unseen(400 if brief else 2400)

    def row(design: str, share: float, seconds: float) -> Row:
        right[design] = share
        return Row(f"{design}, {seconds:.0f} s of processor time", f"{share:.1%}")

    for views in ("coaxial,side", "coaxial", "side"):
        name, started = f"{'brief' if brief else 'full'}-{views.replace(',', '-')}", _cpu_seconds()
        _train(dataset, name, f"views={views}", *["epochs=32"] * brief)
        took = _cpu_seconds() - started
        yield row(f"Ours, {views}", _evaluate(unseen, "--model", name)["true_or_pseudo"], took)
    train, test = paper.read_pairs(dataset), paper.read_pairs(unseen)
    for design, teach, seen in (
        ("CNN2", partial(paper.train_network, paper.cnn2), 480),
        ("CNN1", partial(paper.train_network, paper.cnn1), 480),
        ("Fine-tuned", partial(paper.train_network, paper.FineTuned), 1600),
        ("Features and SVM", paper.train_svm, 1000),
    ):
        started = _cpu_seconds()
        run = teach(train, seen if brief else 100 * len(train[1]))
        took = _cpu_seconds() - started
        yield row(design, paper.accuracy(run, test), took)
    errors = (1 - right["Ours, coaxial,side"]) / (1 - right["CNN2"])
    yield Row("Our errors against CNN2's", f"{errors:.2f}", "at most 0.5", errors <= 0.5)


def _at_threshold(scores: dict[str, Any], escapes: float, cleared: float) -> Iterator[Row]:
    rate = scores["escape_rate"]
    measured = f"{scores['escapes']}, {rate:.2%} (bound {scores['escape_bound']:.2%})"
    yield Row("Default threshold: escapes", measured, f"{escapes:.1%}", rate <= escapes)
    yield _share("Default threshold: cleared", scores["cleared"], cleared)
    yield _share("Default threshold: review", scores["review_rate"], None)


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
    return Row("Black, saturated or unrelated", _listed(outcomes), "no pass", not outcomes["pass"])


@cache
def _shipped() -> DefectVerify:
    return load_inspector(DefectVerify, Bundle.open(DefectVerify.shipped_model))


def _inspect(inspector: DefectVerify, views: dict[str, Picture]) -> Report:
    return inspector.inspect([Sample(views, NoOptions())])[0]


def _simulate(count: int, seed: int) -> Path:
    if not (folder := _SCRATCH / f"patches-{count}-{seed}").exists():
        _linelens("simulate", INSPECTOR, "--out", folder, "--count", count, "--seed", seed)
    return folder


def _unseen(count: int) -> Path:
    """Of the six kinds alone: a patch with nothing in it is too easy a false call."""
    shutil.rmtree(_simulate(count, UNSEEN_SEED) / "good", ignore_errors=True)
    return _simulate(count, UNSEEN_SEED)


def _train(dataset: Path, name: str, *options: str) -> None:
    if name not in Registry(_SCRATCH).names():
        _linelens("train", INSPECTOR, dataset, "--name", name, *(f"--set={o}" for o in options))


def _evaluate(*arguments: object) -> dict[str, Any]:
    return json.loads(_linelens("eval", INSPECTOR, "--json", *arguments))


def _linelens(*arguments: object) -> bytes:
    at_home = os.environ | {"LINELENS_HOME": str(_SCRATCH)}
    return subprocess.check_output([LINELENS, *map(str, arguments)], env=at_home)


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _overlap(one: tuple[int, ...], other: tuple[int, ...]) -> float:
    starts, sizes = np.array([one[:2], other[:2]]), np.array([one[2:], other[2:]])
    shared = ((starts + sizes).min(0) - starts.max(0)).clip(0).prod()
    return shared / (sizes.prod(1).sum() - shared)


def _share(what: str, share: float, least: float | None) -> Row:
    target = (f"{least:.0%}", share >= least) if least else ()
    return Row(what, f"{share:.1%}", *target)


def _listed(outcomes: Counter[str]) -> str:
    return ", ".join(f"{outcomes[outcome]} {outcome}" for outcome in sorted(outcomes))
