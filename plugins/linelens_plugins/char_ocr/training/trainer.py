"""Checks what it is given before torch is imported, so a slip is answered at once."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from linelens import sdk
from linelens.sdk import Bundle
from linelens.training.progress import say
from linelens_plugins.char_ocr.alphabet import split_lines, unreadable
from linelens_plugins.char_ocr.training.options import Options


class OcrTrainer(sdk.Trainer):
    def train(self, dataset: Path, out: Path, options: Mapping[str, Any]) -> Bundle:
        chosen, rows = sdk.validate(Options, options), sdk.read_labels(dataset, "train")
        from linelens_plugins.char_ocr.training.train import train

        return train(rows, out, chosen)

    def retrain(self, start: Bundle, settings: Any, dataset: Path, out: Path) -> Bundle:
        """One mistyped review must not hold up all others."""
        from linelens_plugins.char_ocr.training.train import train

        rows = []
        for row in sdk.read_labels(dataset, "train"):
            if strange := unreadable("".join(split_lines(row.cells["text"]))):
                say(f"Left out {row.cells['text']!r}: {strange!r} cannot be read")
            else:
                rows.append(row)
        return train(rows, out, Options(start=str(start.folder)))
