"""From a dataset to a proven bundle, for `linelens train` and for the console alike."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from linelens.base.errors import LinelensError
from linelens.inspection.loading import load_inspector
from linelens.learning.retrain.control import needs_the_extra
from linelens.learning.retrain.coreset import with_coreset
from linelens.models.bundle import Bundle
from linelens.plugin.inspector import Inspector


def train_bundle(
    kind: type[Inspector[Any, Any]],
    dataset: Path,
    out: Path,
    options: Mapping[str, Any],
    coreset: bool = True,
) -> Bundle:
    try:
        bundle = kind.train(dataset, out, options)
    except ModuleNotFoundError as error:
        raise LinelensError(needs_the_extra(error)) from None
    if coreset and kind.learns_from and not kind.holds_its_examples:
        bundle = with_coreset(load_inspector(kind, bundle), dataset)
    load_inspector(kind, bundle)
    return bundle
