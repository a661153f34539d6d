"""Checks what it is given before torch is imported, so a slip is answered at once."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from linelens import sdk
from linelens.sdk import Bundle
from linelens_plugins.defect_verify.budget import Budget
from linelens_plugins.defect_verify.geometry import Geometry
from linelens_plugins.defect_verify.kinds import Kinds
from linelens_plugins.defect_verify.patches import training_patches
from linelens_plugins.defect_verify.settings import VerifySettings
from linelens_plugins.defect_verify.training.options import Options


@dataclass(frozen=True)
class VerifyTrainer(sdk.Trainer):
    inspector: str

    def train(self, dataset: Path, out: Path, options: Mapping[str, Any]) -> Bundle:
        chosen = sdk.validate(Options, options)
        examples = training_patches(dataset, chosen.views)
        Kinds.of(sorted({str(example.label) for example in examples}), chosen.passing)
        from linelens_plugins.defect_verify.training.train import train

        return train(self.inspector, examples, out, chosen)

    def retrain(self, start: Bundle, settings: VerifySettings, dataset: Path, out: Path) -> Bundle:
        """Afresh, with the passing classes and the escape rate that the station has now."""
        manifest = start.manifest
        budget, geometry = Budget(**manifest.thresholds), Geometry(**manifest.preprocessing)
        passing = budget.passing if settings.passing is None else settings.passing
        kinds = Kinds.of(manifest.labels, passing)
        labels = {str(example.label) for example in sdk.read_classes(dataset, "train")}
        options = {
            "passing": [label for label in sorted(labels) if kinds.passes(label)],
            "escape_rate": settings.escape_rate or budget.escape_rate,
            "views": manifest.views or None,
            "size": max(geometry.width, geometry.height),
            "pretrained": manifest.origin.get("pretrained", True),
        }
        return self.train(dataset, out, options)

    def adopt(self, description: Mapping[str, Any], folder: Path, out: Path) -> Bundle:
        from linelens_plugins.defect_verify.training.adopting import adopt

        return adopt(self.inspector, description, folder, out)
