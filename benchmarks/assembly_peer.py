"""Runs in anomalib's environment: PatchCore with its default settings, on one thread.

Its default backbone, wide_resnet50_2, is used where its weights can be had. Elsewhere the scores
come from resnet50, and the default backbone is timed untrained, with the same memory bank.
"""

import json
import sys
import time
from pathlib import Path
from statistics import median

import torch
from anomalib.data.utils import read_image
from anomalib.models import Patchcore
from anomalib.models.image.patchcore.torch_model import PatchcoreModel

LAYERS = ["layer2", "layer3"]
DEFAULT, STAND_IN = "wide_resnet50_2", "resnet50.a1_in1k"


@torch.no_grad()
def main(dataset: Path) -> None:
    torch.set_num_threads(1)
    prepare = Patchcore.configure_pre_processor().transform

    def run(model, file):
        started = time.process_time()
        answer = model(prepare(read_image(file, as_tensor=True))[None])
        return answer, time.process_time() - started

    try:
        backbone, model = DEFAULT, PatchcoreModel(LAYERS, DEFAULT)
    except Exception:  # The hub's client raises many unrelated kinds.
        backbone, model = STAND_IN, PatchcoreModel(LAYERS, STAND_IN)
    started = time.process_time()
    for file in sorted(dataset.glob("train/good/*")):
        run(model.train(), file)
    model.subsample_embedding(0.1)
    figures = {"backbone": backbone, "teaching_s": time.process_time() - started}
    runs = {
        label: [run(model.eval(), file) for file in sorted(dataset.glob(f"test/{label}/*"))]
        for label in ("good", "bad")
    }
    figures |= {label: [float(a.pred_score) for a, _ in each] for label, each in runs.items()}
    figures["ms"] = {backbone: 1000 * median(seconds for _, seconds in runs["good"])}
    if backbone != DEFAULT:
        default = PatchcoreModel(LAYERS, DEFAULT, pre_trained=False).eval()
        default.memory_bank = model.memory_bank
        times = [run(default, file)[1] for file in sorted(dataset.glob("test/good/*"))[:5]]
        figures["ms"][DEFAULT] = 1000 * median(times)
    print(json.dumps(figures))


main(Path(sys.argv[1]))
