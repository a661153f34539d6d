"""Checks what it is given before scipy is imported."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from linelens import sdk
from linelens.sdk import Bundle
from linelens_plugins.exposure_health.training.options import TrainOptions


@dataclass(frozen=True)
class ExposureTrainer(sdk.Trainer):
    inspector: str

    def train(self, dataset: Path, out: Path, options: Mapping[str, Any]) -> Bundle:
        chosen = sdk.validate(TrainOptions, options)
        from linelens_plugins.exposure_health.training.train import train

        return train(self.inspector, dataset, out, chosen)
