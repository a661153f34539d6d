"""What the benchmarks of char-ocr share."""

from typing import Any

import cv2
import numpy as np

from linelens.base.home import home_folder
from linelens.inspection.offline import FileInspector
from linelens.inspection.steps import find_model, make_step
from linelens.models.registry import Registry
from linelens.plugin.discovery import Plugins
from linelens.sdk import Picture, Report, Sample
from linelens_plugins.char_ocr.expectation import ExpectedMarking


def files_inspector() -> FileInspector:
    """The shipped model, as `linelens inspect` runs it, on one thread."""
    cv2.setNumThreads(1)

    kind = Plugins().inspector("char-ocr")
    model = find_model(kind, None, Registry(home_folder()))
    return FileInspector(make_step(kind.name, kind, model, identify=True), kind)


def inspect(inspector: Any, picture: Picture, **expect: Any) -> Report:
    sample = Sample({"": np.ascontiguousarray(picture)}, ExpectedMarking(**expect))
    return inspector.inspect([sample])[0]


def share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / max(total, 1):.1%})"
