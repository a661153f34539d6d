"""Trains the network, sets its thresholds on patches that it never saw, and writes its bundle."""

from collections.abc import Callable, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
import torch
from torch import nn

from linelens import sdk
from linelens.sdk import Bundle, Example, Golden, LinelensError, Picture
from linelens.training.data import Indexes, PictureSet, hold_out, load_classes
from linelens.training.export import export_onnx
from linelens.training.golden import GOLDEN_SAMPLES, write_golden
from linelens.training.loop import seeded
from linelens.training.progress import say
from linelens_plugins.defect_verify.budget import Budget
from linelens_plugins.defect_verify.evidence import Evidence, Maps, onnx_runner
from linelens_plugins.defect_verify.findings import likeliest
from linelens_plugins.defect_verify.geometry import Geometry
from linelens_plugins.defect_verify.guard import GUARD, Guard, Look
from linelens_plugins.defect_verify.kinds import Kinds
from linelens_plugins.defect_verify.training.calibration import Calibration
from linelens_plugins.defect_verify.training.fitting import Fitter
from linelens_plugins.defect_verify.training.frozen import frozen_opinion
from linelens_plugins.defect_verify.training.opinion import WithOpinions
from linelens_plugins.defect_verify.training.options import (
    Options,
    choose_geometry,
    held_share,
    training_steps,
)
from linelens_plugins.defect_verify.training.tuned import tuned_opinion

_MOST_BYTES = 2_500_000_000
_MOST_PATCHES = 30_000
_GOLDEN_RISK = 4
_LEAST_FOR_OPINIONS = 40


def train(inspector: str, examples: Sequence[Example], out: Path, options: Options) -> Bundle:
    views = sorted(examples[0].files)
    geometry = choose_geometry(examples, options.size)
    most = min(_MOST_BYTES // (geometry.width * geometry.height * 3 * len(views)), _MOST_PATCHES)
    with seeded(options.seed) as rng:
        pictures = load_classes(examples, geometry.fit, rng, most=most)
        kinds = Kinds.of(pictures.labels, options.passing)
        true = kinds.true[pictures.targets]
        say(f"{true.sum()} true defects, and {(~true).sum()} patches of {', '.join(kinds.passing)}")
        fitted, held = hold_out(pictures, held_share(true.sum(), options.escape_rate), rng)
        if len(set(true[held])) < 2:
            raise LinelensError("too few patches to hold any back: take two or more of each class")
        steps = training_steps(len(fitted), options.epochs)
        fitter = Fitter(pictures, fitted, kinds, geometry, rng)
        model: nn.Module = fitter.teach(steps)
        opinions = []
        if options.pretrained and _takes_opinions(geometry, kinds, len(fitted)):
            tuned = tuned_opinion(pictures, fitted, kinds, fitter.spots, steps, rng)
            opinions = [each for each in (tuned, frozen_opinion(pictures, fitted, kinds)) if each]
        if opinions:
            model = WithOpinions(model, opinions).eval()
        if geometry.poses == 1:  # A large patch has time for more only when it is in doubt.
            defects = list(compress(kinds.labels, kinds.true))
            geometry = geometry.model_copy(update={"second_look": defects})

    example = torch.from_numpy(geometry.posed(_views(pictures, 0)))
    export_onnx(model, example, out / "model.onnx", ["maps"])
    run = onnx_runner(sdk.onnx_session((out / "model.onnx").read_bytes()))
    calibration = Calibration(
        run,
        [pictures.examples[index] for index in held],
        pictures.targets[held],
        lambda place: _views(pictures, held[place]),
        kinds,
        geometry,
    )
    budget, metrics = calibration.settle(options.escape_rate, out)
    _learn_guard(pictures, kinds).save(out / GUARD)

    @torch.no_grad()
    def as_trained(poses: Picture) -> Maps:
        return np.asarray(model(torch.from_numpy(poses)).numpy(), np.float32)

    # Clearly named, yet not so surely that a fault would leave the confidence as it is.
    golden = held[np.argsort(np.abs(kinds.risk(calibration.scores) - _GOLDEN_RISK))]
    manifest = sdk.Manifest(
        inspector=inspector,
        labels=pictures.labels,
        views=[view for view in views if view],
        preprocessing=calibration.geometry.model_dump(),
        thresholds=budget.model_dump(),
        metrics=metrics,
        origin={
            "patches": len(true),
            "steps": steps,
            "seed": options.seed,
            "pretrained": options.pretrained,
            "opinions": [each.credit for each in opinions],
        },
        golden=_golden(pictures, golden, as_trained, kinds, geometry, budget, out),
    )
    return Bundle.seal(out, manifest)


def _takes_opinions(geometry: Geometry, kinds: Kinds, patches: int) -> bool:
    """They judge a patch as a whole, so they would let dust outvote a defect; and they are slow."""
    only_good_passes = bool((kinds.visible == kinds.true).all())
    return only_good_passes and geometry.poses > 1 and patches >= _LEAST_FOR_OPINIONS


def _views(pictures: PictureSet, index: int) -> list[Picture]:
    patch = pictures.pixels[index].numpy()
    return [np.ascontiguousarray(view) for view in np.dsplit(patch, patch.shape[2] // 3)]


def _learn_guard(pictures: PictureSet, kinds: Kinds) -> Guard:
    looks = [Look.of(_views(pictures, index)) for index in range(len(pictures.targets))]
    blank = [each for each, look in zip(pictures.examples, looks, strict=True) if any(look.blank)]
    if blank:
        first = min(blank[0].files.values())
        say(f"Black or saturated in a view, so never to pass: {len(blank)}, such as {first}")
    return Guard.learn(looks, pictures.targets, kinds.true)


def _golden(
    pictures: PictureSet,
    best_first: Indexes,
    run: Callable[[Picture], Maps],
    kinds: Kinds,
    geometry: Geometry,
    budget: Budget,
    out: Path,
) -> list[Golden]:
    samples = []
    for index in best_first[: 4 * GOLDEN_SAMPLES]:
        views = _views(pictures, index)
        finding = likeliest(Evidence.gather(run, views, kinds, geometry), budget.temperature)
        named = dict(zip(sorted(pictures.examples[index].files), views, strict=True))
        samples.append((named, [finding]))
    # Where two kinds are nearly tied, another processor could name the other.
    samples.sort(key=lambda sample: -(sample[1][0].confidence or 0))
    return write_golden(out, samples[:GOLDEN_SAMPLES])
