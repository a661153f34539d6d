"""Checks what it is given before torch is imported, so a slip is answered at once."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from linelens import sdk
from linelens.sdk import Bundle, LinelensError
from linelens_plugins.component_classify.training.options import UNKNOWN, Options


@dataclass(frozen=True)
class ClassifyTrainer(sdk.Trainer):
    inspector: str

    def train(self, dataset: Path, out: Path, options: Mapping[str, Any]) -> Bundle:
        chosen, examples = sdk.validate(Options, options), sdk.read_classes(dataset, "train")
        if len(labels := {str(example.label) for example in examples} - {UNKNOWN}) < 2:
            raise LinelensError(
                f"{dataset} has only the class {min(labels, default=UNKNOWN)!r}: a classifier "
                "needs two or more. Add a folder for another part, or `background` with "
                "pictures of no part"
            )
        from linelens_plugins.component_classify.training.train import train

        return train(self.inspector, examples, out, chosen)

    def retrain(self, start: Bundle, settings: Any, dataset: Path, out: Path) -> Bundle:
        if "backbone" not in start.manifest.origin:
            return self.train(dataset, out, {})  # It was trained elsewhere.
        from linelens_plugins.component_classify.training.train import retrain

        return retrain(start, sdk.read_classes(dataset, "train"), out)

    def adopt(self, description: Mapping[str, Any], folder: Path, out: Path) -> Bundle:
        from linelens_plugins.component_classify.training.adopting import adopt

        return adopt(self.inspector, description, folder, out)
