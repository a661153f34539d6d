"""A recipe that the line may have left, unseen: a station holds it with a `?`, and is not ready."""

import json
import math
from collections.abc import Mapping

from linelens.config.stations import StationConfig
from linelens.journal.pending import PendingWrites

DOUBT = "?"
"""No recipe's name can end so."""


def chosen_in(state: Mapping[str, str], station: str) -> str | None:
    chosen: str | None = json.loads(state.get(f"recipe/{station}") or "[null]")[0]
    return chosen


def doubt_recipe(
    station: str, config: StationConfig, writes: PendingWrites, since: float, later: str | None
) -> str | None:
    """From the date `since`, unless it has only one, and is not known to have had another `later`.

    Returns the recipe that is in doubt.
    """
    key, history = f"recipe/{station}", f"changeovers/{station}"
    if len(config.all_recipes) == 1 and later in (None, config.first_recipe):
        return None
    chosen = chosen_in({key: writes.recall(key) or ""}, station) or config.first_recipe
    chosen = chosen.removesuffix(DOUBT)
    dated = json.loads(writes.recall(history) or "null") or [(-math.inf, chosen)]
    writes.remember(history, json.dumps([*dated, (max(since, dated[-1][0]), chosen + DOUBT)]))
    writes.remember(key, json.dumps([chosen + DOUBT, config.recipe]))
    return chosen
