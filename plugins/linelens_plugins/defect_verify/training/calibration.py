"""What is set after the network is fitted, from patches that it never saw."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linelens.sdk import Example, Picture
from linelens.training.calibration import CONFIDENCE, trials_needed
from linelens.training.progress import say, track
from linelens_plugins.defect_verify.budget import HELD_BACK, Budget
from linelens_plugins.defect_verify.evidence import Evidence, Maps
from linelens_plugins.defect_verify.geometry import Geometry
from linelens_plugins.defect_verify.kinds import Kinds, any_of

_LEANS_A_CLASS = 40
_POORLY_CLEARED = 0.85
_DOUBTS_NAMED = 3


class Calibration:
    def __init__(
        self,
        run: Callable[[Picture], Maps],
        examples: Sequence[Example],
        targets: NDArray[np.int64],
        views_of: Callable[[int], list[Picture]],
        kinds: Kinds,
        geometry: Geometry,
    ) -> None:
        """`views_of` gives the fitted views of an example, by its place."""
        self._examples, self._targets, self._kinds = examples, targets, kinds
        places = track(range(len(examples)), "Scoring held-back patches", len(examples))
        self.scores = np.array(
            [Evidence.gather(run, views_of(place), kinds, geometry).scores for place in places]
        )
        leans = {}
        for channel, target in enumerate(np.flatnonzero(kinds.visible).tolist()):
            if some := np.flatnonzero(targets == target)[:_LEANS_A_CLASS].tolist():
                each = [_lean(run, views_of(place), channel, geometry) for place in some]
                leans[kinds.labels[target]] = tuple(np.median(each, 0).round(2).tolist())
        self.geometry = geometry.model_copy(update={"leans": leans})

    def settle(self, escape_rate: float, out: Path) -> tuple[Budget, dict[str, Any]]:
        """The thresholds and the metrics, which are also told to the user."""
        kinds, targets = self._kinds, self._targets
        budget = Budget.fit(self.scores, targets, kinds, escape_rate)
        np.savez(out / HELD_BACK, scores=self.scores, targets=targets)
        risks, true = kinds.risk(self.scores), kinds.true[targets]
        accuracy = float((kinds.likeliest(self.scores) == targets).mean())
        cleared = float((risks[~true] < budget.pass_below).mean())
        say(
            f"Of {len(targets)} held-back patches, {accuracy:.1%} are named rightly, "
            f"and {cleared:.1%} of the false calls are cleared."
        )
        say(
            f"{budget.held_defects} held-back defects support an escape rate of at most "
            f"{budget.escape_bound:.2%}, at {CONFIDENCE:.0%} confidence."
        )
        if budget.escape_bound > escape_rate:
            say(
                f"To support {escape_rate:.2%} takes {trials_needed(escape_rate)}. "
                "The threshold is cautious: none of the held-back defects passes."
            )
        if cleared < _POORLY_CLEARED:
            say("These defects look the most like false calls. Check their labels:")
            for place in np.flatnonzero(true)[np.argsort(risks[true])[:_DOUBTS_NAMED]]:
                say(f"  {min(self._examples[place].files.values())}")
        return budget, {"held_out": len(targets), "accuracy": accuracy, "cleared": cleared}


def _lean(
    run: Callable[[Picture], Maps], views: Sequence[Picture], channel: int, geometry: Geometry
) -> NDArray[np.float64]:
    """How far a class's peak lies from its cause, in cells; folder labels leave that open.

    Turn the patch round: its defect turns with it, but the lean does not.
    """
    upright = geometry.posed(views)[0]
    maps = run(np.stack([upright, upright[:, ::-1, ::-1]]))[:, channel]
    weights = np.exp(maps - any_of(maps, (1, 2))[:, None, None])
    peaks = np.einsum("prc,arc->pa", weights, np.indices(maps.shape[1:])[::-1])
    middle = geometry.centres(peaks).mean(0)
    return np.asarray((middle - np.array([geometry.width, geometry.height]) / 2) / geometry.cell)
