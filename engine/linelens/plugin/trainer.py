"""What makes an inspector's models."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from linelens.base.errors import LinelensError

if TYPE_CHECKING:
    from linelens.models.bundle import Bundle


class Trainer(Protocol):
    """Each method writes a bundle into the empty folder `out`. A subclass needs only `train`.

    A station imports the trainer with its inspector, so import torch only inside the methods.
    """

    def train(self, dataset: Path, out: Path, options: Mapping[str, Any]) -> Bundle:
        """Learn from `dataset`, with the options that `linelens train --set` was given."""
        ...

    def retrain(self, start: Bundle, settings: Any, dataset: Path, out: Path) -> Bundle:
        """The version after `start`, from its coreset and the reviewed frames in one dataset.

        `settings` are those of the station that runs it.
        """
        return self.train(dataset, out, {})

    def adopt(self, description: Mapping[str, Any], folder: Path, out: Path) -> Bundle:
        """Bundle a model that was trained elsewhere, from its short manifest in `folder`."""
        raise LinelensError("this inspector takes only whole bundles, not models trained elsewhere")
