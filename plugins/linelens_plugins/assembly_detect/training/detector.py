"""From a set of boxes to a detector's bundle."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from linelens.sdk import Bundle, Manifest
from linelens.training.export import export_onnx
from linelens.training.loop import best_device, fit, seeded
from linelens.training.progress import say
from linelens.training.weights import load_weights, save_weights
from linelens_plugins.assembly_detect.annotations import BoxSet
from linelens_plugins.assembly_detect.boxes import Floats, centres, overlaps
from linelens_plugins.assembly_detect.detection.detector import Detector, Networks
from linelens_plugins.assembly_detect.detection.poses import POSE_MODEL, Run
from linelens_plugins.assembly_detect.detection.spec import STRIDES, Anchors, Limits, Spec
from linelens_plugins.assembly_detect.training import anchors, poses
from linelens_plugins.assembly_detect.training.batches import Mosaics
from linelens_plugins.assembly_detect.training.calibration import golden_sample, settle_limits
from linelens_plugins.assembly_detect.training.dataset import Page, load_pages
from linelens_plugins.assembly_detect.training.loss import detection_loss
from linelens_plugins.assembly_detect.training.network import Body, Network, as_batch
from linelens_plugins.assembly_detect.training.options import DetectorOptions

_HELD_SHARE, _MOST_HELD = 0.1, 60
_LEAST_STEPS, _STEPS_PER_CLASS, _MOST_STEPS = 700, 100, 4000
_BACKBONE_RATE, _NECK_RATE, _HEAD_RATE = 1.5e-3, 3e-3, 8e-3
_SIZES_TO_CLUSTER = 3000
_FIELD_SIDE = 160
_TRAP_SEARCHES, _STEPS_FOR_TRAPS = (0.25, 0.55), 400
_PIXELS_TO_SEARCH, _MOST_TRAPS, _ELSEWHERE = 80_000_000, 80, 0.2


def train_detector(
    name: str, boxes: BoxSet, shipped: Path, out: Path, options: DetectorOptions
) -> Bundle:
    with seeded(options.seed) as rng:
        pages, spec = load_pages(boxes, options.size, rng)
        fitted, held = _hold_out(pages, rng)
        mosaics = Mosaics(fitted, spec, options.flips, rng)
        body, origin = _starting_body(shipped, options)
        spec.anchors, fields = _choose_anchors(body, mosaics, options)
        network = Network(body, spec.anchors, len(spec.classes))
        steps = options.steps or min(
            _LEAST_STEPS + _STEPS_PER_CLASS * len(spec.classes), _MOST_STEPS
        )
        say(f"{len(spec.classes)} classes, at a working size of {spec.size} pixels.")
        _fit(network, mosaics, fitted, spec, steps, rng)
        example = as_batch([mosaics.draw(2).picture])
        pose_network = None
        if spec.turned:
            pose_network, crops = poses.train_poses(fitted, spec, steps * 3 // 2, rng)
            export_onnx(pose_network, crops, out / POSE_MODEL, poses.OUTPUTS)
    network.cpu()
    outputs = [f"stride{stride}" for stride in STRIDES]
    export_onnx(network, example, out / "model.onnx", outputs, free_axes={2: "rows", 3: "columns"})
    save_weights(body, out)
    networks = Networks(_runner(network), _runner(pose_network) if pose_network else None)
    limits, metrics = settle_limits(networks, spec, fitted, held)
    origin |= {"pictures": len(pages), **options.model_dump(), "steps": steps}
    manifest = Manifest(
        inspector=name,
        labels=[kind.name for kind in spec.classes],
        preprocessing={"detector": spec.model_dump()},
        thresholds=limits.model_dump(),
        metrics=metrics | fields,
        origin=origin,
        golden=golden_sample(out, networks, spec, limits, fitted),
    )
    return Bundle.seal(out, manifest)


def _hold_out(pages: Sequence[Page], rng: np.random.Generator) -> tuple[list[Page], list[Page]]:
    """Pictures to fit on, and to calibrate on. No class gives up more than a fifth of its boxes."""
    kinds = [page.kinds[page.kinds >= 0] for page in pages]
    spare = np.bincount(np.concatenate(kinds)) // 5
    held: list[int] = []
    for index in rng.permutation(len(pages)):
        needs = np.bincount(kinds[index], minlength=len(spare))
        if (needs <= spare).all() and len(held) < min(int(_HELD_SHARE * len(pages)), _MOST_HELD):
            spare -= needs
            held.append(index)
    return [page for at, page in enumerate(pages) if at not in held], [pages[at] for at in held]


def _starting_body(shipped: Path, options: DetectorOptions) -> tuple[Body, dict[str, Any]]:
    body = Body(
        pretrained=options.start == "imagenet", aspp=options.aspp, attention=options.attention
    )
    if options.start == "imagenet":
        return body, dict(body.backbone.origin)
    bundle = Bundle.open(shipped)
    stored = load_weights(bundle)
    body.load_state_dict({key: stored[key] for key in body.state_dict()})
    credit = {key: value for key, value in bundle.manifest.origin.items() if "backbone" in key}
    return body, credit | {"started_from": bundle.sha256}


def _choose_anchors(
    body: Body, mosaics: Mosaics, options: DetectorOptions
) -> tuple[Anchors, dict[str, Any]]:
    """The anchors of each head, and the least and most that its cells see."""
    sizes = anchors.cluster(mosaics.sizes(_SIZES_TO_CLUSTER))
    pictures = as_batch([mosaics.draw(2).picture for _ in range(4)])
    if options.allocation == "even":
        return anchors.allocate_evenly(sizes), {}
    say("Measuring receptive fields")
    with torch.no_grad():  # New layers have no statistics yet, and would pass on next to nothing.
        for _ in range(8):
            body.train()(pictures[:, :, :_FIELD_SIDE, :_FIELD_SIDE])
    picture = pictures[0, :, :_FIELD_SIDE, :_FIELD_SIDE]
    measured = {"fields_before_context": anchors.measure_fields(body.eval().pyramid, picture)}
    if options.aspp or options.attention:
        measured["fields"] = anchors.measure_fields(body, picture)
    ranges = {
        key: [{"least": each.min(0).tolist(), "most": each.max(0).tolist()} for each in fields]
        for key, fields in measured.items()
    }
    return anchors.allocate_by_field(sizes, [*measured.values()][-1]), ranges


def _fit(
    network: Network,
    mosaics: Mosaics,
    pages: Sequence[Page],
    spec: Spec,
    steps: int,
    rng: np.random.Generator,
) -> None:
    step = count()
    searches = [round(share * steps) for share in _TRAP_SEARCHES if steps >= _STEPS_FOR_TRAPS]

    def next_loss() -> Tensor:
        if next(step) in searches:
            mosaics.traps += _find_traps(network.eval(), pages, spec, rng)
            network.train()
        batch = [mosaics.draw(2), mosaics.draw(3)]
        maps = network(as_batch([each.picture for each in batch]).to(best_device()))
        return detection_loss(maps, batch, spec)

    rates = dict.fromkeys(network.body.children(), _NECK_RATE)
    rates |= {network.body.backbone: _BACKBONE_RATE, network.heads: _HEAD_RATE}
    fit(network, next_loss, steps, rates)


def _find_traps(
    network: Network, pages: Sequence[Page], spec: Spec, rng: np.random.Generator
) -> list[tuple[Page, Floats]]:
    """Empty places and look-alikes. Crops round the parts would seldom show them."""
    detector = Detector(Networks(_runner(network), None), spec, Limits())
    most = max(_PIXELS_TO_SEARCH // (spec.size * spec.enough_pixels), 1)
    traps = [
        (seen.confidence, page, centres(seen.box))
        for page in (pages[index] for index in rng.permutation(len(pages))[:most])
        for seen in detector.find(page.picture)
        if overlaps(seen.box[None], page.boxes).max(initial=0) < _ELSEWHERE
    ]
    return [each[1:] for each in sorted(traps, key=lambda each: -each[0])[:_MOST_TRAPS]]


def _runner(network: torch.nn.Module) -> Run:
    @torch.no_grad()
    def run(pictures: Any) -> list[Any]:
        batch = torch.from_numpy(pictures).to(next(network.parameters()).device)
        return [each.cpu().numpy() for each in network(batch)]

    return run
