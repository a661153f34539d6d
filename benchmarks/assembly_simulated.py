"""assembly-detect on simulated boards. No seed here is one that the shipped model learnt from."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import assembly_tools as tools
from benchmarks.ocr_tools import share
from benchmarks.report import Row
from linelens.sdk import Bundle, Outcome, encode_picture, onnx_session
from linelens_plugins.assembly_detect.inspector import AssemblyDetect
from linelens_sim.dataset import render
from linelens_sim.scenes.boards import BoardScene
from linelens_sim.scenes.optics import photograph
from linelens_sim.scenes.surfaces import surface

_PRODUCTS, _EACH = range(2100, 2150), 6
_VARIANTS = {
    "Even allocation": ("allocation=even", "aspp=false", "attention=false"),
    "By receptive field": ("aspp=false", "attention=false"),
    "By field, with ASPP": ("attention=false",),
    "By field, with attention": ("aspp=false",),
    "By field, with both": (),
}


def detection() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        scores = tools.evaluate(Path(folder), tools.simulate(Path(folder), range(1000, 1004), 24))
    worst = min(scores["ap50"], key=scores["ap50"].get)
    map50, least = scores["map50"], scores["ap50"][worst]
    yield Row(f"mAP50, {scores['count']} frames", f"{map50:.1%}")
    yield Row("The worst class", f"{least:.1%} ({worst})")
    yield Row("mAP50-95", f"{scores['map50_95']:.1%}")


def faults() -> Iterator[Row]:
    inspect, scene = tools.inspector(), BoardScene()
    made, found, stopped, escapes = Counter(), Counter(), Counter(), 0
    for seed in _PRODUCTS:
        for index in range(2 * _EACH):
            shot = render(scene, seed, 2 * index, bad=index >= _EACH)
            report = inspect(shot.encoded()[""], shot.expect)
            for ref, fault in shot.truth["image"]["faults"].items():
                made[fault] += 1
                found[fault] += any(
                    (each.ref, each.label) == (ref, fault) for each in report.findings
                )
                escapes += report.outcome is Outcome.PASS
            if shot.good and report.outcome is not Outcome.PASS:
                stopped[report.reason] += 1
    total = made.total()
    yield Row("Faults found, by kind and reference", share(found.total(), total))
    yield from (Row(f"  {fault}", share(found[fault], made[fault])) for fault in sorted(made))
    yield Row("Bad boards that pass", share(escapes, total))
    measured = f"{share(stopped.total(), total)} {dict(stopped) or ''}"
    yield Row("Good boards stopped", measured)


def absent() -> Iterator[Row]:
    inspect, scene, passes = tools.inspector(), BoardScene(), Counter()
    for seed in range(3000, 3020):
        shot, rng = render(scene, seed, 0), np.random.default_rng(seed)
        picture, (left, _, width, _) = shot.views[""], shot.truth["objects"][0]["bbox"]
        ground = photograph(surface(*picture.shape[1::-1], rng), rng)
        middle = round(left + width / 2)
        pictures = {
            "No board": ground,
            "Another board": render(scene, seed + 100, 0).views[""],
            "Half a board": np.hstack([picture[:, middle:], ground[:, :middle]]),
        }
        for name, each in pictures.items():
            passes[name] += inspect(each, shot.expect).outcome is Outcome.PASS
    for name, count in passes.items():
        yield Row(f"{name}: passes", share(count, 20))


def speed() -> Iterator[Row]:
    import torch

    from benchmarks.assembly_yolo import YoloV3

    torch.set_num_threads(1)
    pictures = np.random.default_rng(0).uniform(0, 255, (1, 3, 416, 416)).astype(np.float32)
    with TemporaryDirectory() as folder:
        path = Path(folder, "yolo.onnx")
        torch.onnx.export(
            YoloV3().eval(),
            torch.zeros(1, 3, 416, 416),
            path,
            input_names=["pictures"],
            dynamo=False,
        )
        sessions = (
            Bundle.open(AssemblyDetect.shipped_model).session(),
            onnx_session(path.read_bytes()),
        )
    runs = [lambda each=each: each.run(None, {"pictures": pictures}) for each in sessions]
    ours, yolo = tools.milliseconds(*runs, rounds=5)
    measured = f"{ours:.1f} ms against {yolo:.0f} ms: {yolo / ours:.0f}×"
    yield Row("416×416 against YOLOv3, both in onnxruntime", measured)

    inspect, shot = tools.inspector(), render(BoardScene(zoom=4), 4000, 0)
    data = encode_picture(shot.views[""])
    (whole,) = tools.milliseconds(lambda: inspect(data, shot.expect), rounds=10)
    what = (
        f"A 4092×3000 JPEG of {len(data) / 1e6:.1f} MB, to `{inspect(data, shot.expect).outcome}`"
    )
    yield Row(what, f"{whole:.0f} ms")


def ablation(steps: int) -> Iterator[Row]:
    """Each variant has the same pictures, seed and number of steps, and starts from ImageNet."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        train = tools.simulate(folder / "train", range(1, 2), max(60, steps // 6))
        coco = json.loads((train / "annotations.json").read_text())
        for each in coco["annotations"]:  # With no close look, the detector is scored alone.
            each.pop("rotation_deg", None)
        (train / "annotations.json").write_text(json.dumps(coco))
        test = tools.simulate(folder / "test", range(1000, 1001), 24)
        for number, (variant, options) in enumerate(_VARIANTS.items()):
            home = folder / str(number)
            model, _ = tools.train(
                home, train, "start=imagenet", "size=1023", f"steps={steps}", *options
            )
            anchors = Bundle.open(model).manifest.preprocessing["detector"]["anchors"]
            scores = tools.evaluate(home, test, "--model", "m")
            split = "-".join(str(len(head)) for head in anchors)
            measured = f"mAP50 {scores['map50']:.1%}, mAP50-95 {scores['map50_95']:.1%}"
            yield Row(f"{variant} ({split}), {steps} steps", measured)
