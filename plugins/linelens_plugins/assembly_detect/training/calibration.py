"""What is fixed once the weights are: confidence, limits on the picture, and a golden sample."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize

from linelens.sdk import Golden, Quality, QualityLimits
from linelens.training.golden import write_golden
from linelens.training.progress import say
from linelens_plugins.assembly_detect.boxes import Floats, centres
from linelens_plugins.assembly_detect.detection.detector import Detector, Networks, logit
from linelens_plugins.assembly_detect.detection.framing import Framing
from linelens_plugins.assembly_detect.detection.scoring import score
from linelens_plugins.assembly_detect.detection.spec import Limits, Spec
from linelens_plugins.assembly_detect.reports import POSSIBLE, list_parts
from linelens_plugins.assembly_detect.training.dataset import Page
from linelens_plugins.assembly_detect.training.framing import learn_framing

_PICTURES_FOR_QUALITY = 100
_USUAL_SLOPE, _PULL = 2.0, 2.0
_STRIPS_TO_TRY, _STRIP_HEIGHT = 8, 96


def settle_limits(
    networks: Networks, spec: Spec, fitted: Sequence[Page], held: Sequence[Page]
) -> tuple[Limits, dict[str, Any]]:
    some = fitted[:: len(fitted) // _PICTURES_FOR_QUALITY + 1]
    quality = QualityLimits.allowing([Quality.of(page.picture) for page in some])
    framing = _framing([*fitted, *held], spec)
    if not held:
        say("There are too few pictures to keep any back, so confidence is not calibrated.")
        return Limits(slope=_USUAL_SLOPE, quality=quality, framing=framing), {}
    detector = Detector(networks, spec, Limits())
    scores = score([(page.marked.marks, page.boxes, detector.find(page.picture)) for page in held])
    slope, offset = _platt(logit(scores.confidences), scores.hits)
    say(f"mAP50 is {scores.map50:.1%} on the {len(held)} pictures that were kept back.")
    metrics = {"held_out": len(held), "map50": round(scores.map50, 4)}
    return Limits(slope=slope, offset=offset, quality=quality, framing=framing), metrics


def golden_sample(
    out: Path, networks: Networks, spec: Spec, limits: Limits, pages: Sequence[Page]
) -> list[Golden]:
    """A strip of a picture, for a small file. In it, nothing is on the edge of being reported."""
    detector, candidates = Detector(networks, spec, limits), []
    for page in [page for page in pages if len(page.boxes)][:_STRIPS_TO_TRY]:
        wide = page.picture.shape[1] >= page.picture.shape[0]
        start = max(int(centres(page.boxes)[-1, int(wide)]) - _STRIP_HEIGHT // 2, 0)
        span = slice(start, start + _STRIP_HEIGHT)
        strip = np.ascontiguousarray(page.picture[span] if wide else page.picture[:, span])
        found = detector.find(strip)
        margin = min((abs(each.confidence - POSSIBLE) for each in found), default=0)
        candidates.append((margin, strip, list_parts(found)[:1]))
    _, strip, findings = max(candidates, key=lambda each: (len(each[2]), each[0]))
    return write_golden(out, [({"": strip}, findings)])


def _framing(pages: Sequence[Page], spec: Spec) -> Framing:
    if any(kind.role == "board" for kind in spec.classes):
        return Framing()
    on_board = [number for number, kind in enumerate(spec.classes) if kind.role != "loose"]
    boxed = [(page.picture, page.boxes[np.isin(page.kinds, on_board)]) for page in pages]
    framing = learn_framing([each for each in boxed if len(each[1])])
    if framing.palette is None:
        say("The pictures show no outline of a board: only its parts can tell that it is cut off.")
    return framing


def _platt(logits: Floats, hits: Floats) -> tuple[float, float]:
    """A slope and an offset, held near the usual ones where there are few mistakes to go by."""

    def loss(line: Floats) -> float:
        scaled = line[0] * logits + line[1]
        strain = _PULL * ((line[0] - _USUAL_SLOPE) ** 2 + line[1] ** 2)
        return float((np.logaddexp(0, scaled) - hits * scaled).sum() + strain)

    slope, offset = minimize(loss, (_USUAL_SLOPE, 0), bounds=((0.5, 4), (-4, 4))).x
    return round(float(slope), 3), round(float(offset), 3)
