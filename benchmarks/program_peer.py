"""Runs in anomalib's environment: PatchCore and AnomalyDINO with their defaults, on one thread.

PatchCore's default backbone is used where its weights can be had, and elsewhere resnet50, which is
quicker. The job comes as JSON on standard input.
"""

import json
import sys
import time
from statistics import median

import torch
from anomalib.data.utils import read_image
from anomalib.models import AnomalyDINO, Patchcore
from anomalib.models.image.anomaly_dino.torch_model import AnomalyDINOModel
from anomalib.models.image.patchcore.torch_model import PatchcoreModel

LAYERS = ["layer2", "layer3"]


def patchcore():
    try:
        return "PatchCore", PatchcoreModel(LAYERS, "wide_resnet50_2")
    except Exception:  # The hub's client raises many unrelated kinds.
        return "PatchCore on resnet50", PatchcoreModel(LAYERS, "resnet50.a1_in1k")


PEERS = (
    (Patchcore, patchcore, lambda model: model.subsample_embedding(0.1)),
    (AnomalyDINO, lambda: ("AnomalyDINO", AnomalyDINOModel()), lambda model: model.fit()),
)


@torch.no_grad()
def measured(peer, make, fit, job):
    prepare, (name, model) = peer.configure_pre_processor().transform, make()

    def run(file):
        started = time.process_time()
        answer = model(prepare(read_image(file, as_tensor=True))[None])
        return answer, time.process_time() - started

    model.train()
    for file in job["taught"]:
        run(file)
    fit(model)
    model.eval()
    runs = {label: [run(file) for file in job[label]] for label in ("good", "bad")}
    scores = {label: [float(it.pred_score) for it, _ in each] for label, each in runs.items()}
    return {"name": name, "ms": 1000 * median(seconds for _, seconds in runs["good"]), **scores}


torch.set_num_threads(1)
given = json.load(sys.stdin)
print(json.dumps([measured(*each, given) for each in PEERS]))
