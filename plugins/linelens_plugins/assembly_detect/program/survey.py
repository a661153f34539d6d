"""Holds the taught board's parts against their twins, or a fault there would be learnt as good."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from linelens_plugins.assembly_detect.program.comparing import PART_CLASSES, PartNetwork
from linelens_plugins.assembly_detect.program.crops import Pyramid, body_masks, crop
from linelens_plugins.assembly_detect.program.model import Part, Program

_TWINS_ASKED = 4
_PLAIN_FAULTS = {"missing": (1, 3.5), "wrong-part": (3, 5), "tombstone": (3, 5)}
"""How many twins it takes to tell, and by which log odds."""


def odd_parts(program: Program, network: PartNetwork) -> Iterator[tuple[Part, str]]:
    """Each with the fault that it seems to have."""
    board, groups = Pyramid(program.looks[0]), defaultdict(list)
    for part in program.plan.parts:
        if part.twins:
            groups[part.twins].append((part, crop(board, part.body)))
    for group in (each for each in groups.values() if len(each) > 1):
        asked = group[:: len(group) // (_TWINS_ASKED + 1) or 1]
        for part, own in group:
            twins = [picture for other, picture in asked if other is not part][:_TWINS_ASKED]
            bodies, seen = [part.body] * len(twins), np.stack([own] * len(twins))
            logits, _ = network.compare(np.stack(twins), seen, bodies, body_masks(bodies))
            odds = np.median(logits - np.logaddexp(logits[:, :1], logits[:, 1:2]), axis=0)
            least, limit = _PLAIN_FAULTS.get(fault := PART_CLASSES[odds.argmax()], (0, np.inf))
            if len(twins) >= least and odds.max() > limit:
                yield part, fault
