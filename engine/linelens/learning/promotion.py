"""What is checked before a version is promoted, whoever asks for that."""

import subprocess
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from linelens.base.commands import Refused
from linelens.learning.archive.kept import SHELVES, kept_files
from linelens.learning.line import learning_folder
from linelens.models.registry import Registry
from linelens_contracts import ModelRef

REPLAY_S = 120
_HANG_S = REPLAY_S + 300
NOTHING_BAD = "no frame that is known to be bad is kept, so nothing shows that it catches defects"


class Concern(BaseModel):
    kind: Literal["escapes", "stops", "unfinished", "unchecked", "classes"]
    text: str

    @property
    def needs_confirming(self) -> bool:
        """The others are only told: a line that is being set up has nothing to check with."""
        return self.kind in ("escapes", "stops", "unfinished")


class Check(BaseModel):
    active: int
    """The version that it was compared with."""
    summary: str = "No frame was replayed"
    concerns: list[Concern] = []

    @property
    def warning(self) -> str | None:
        return "; ".join(each.text for each in self.concerns) or None

    def require(self, confirmed: bool, despite: Collection[str] = ()) -> None:
        """Raises unless all is confirmed, or each kind of concern that needs it."""
        open_ones = (it for it in self.concerns if it.needs_confirming and it.kind not in despite)
        if not confirmed and any(open_ones):
            raise Refused("needs-confirming", self.warning or "")


def unchecked(model: ModelRef) -> Concern:
    return Concern(kind="unchecked", text=f"{model} is unchecked: {NOTHING_BAD}")


def unfinished(model: ModelRef, cause: str) -> Concern:
    return Concern(kind="unfinished", text=f"{model} is unchecked: {cause}")


def check_promotion(home: Path, model: ModelRef) -> Check:
    """Replays kept frames in a process of its own, since a model may crash. That takes a while."""
    record = Registry(home).record(model.name)
    if record.active == model.version:
        return Check(active=record.active)
    shadowed = any(each.action == "shadow" for each in record.changes_of(model.version))
    has_frames = shadowed or any(any(kept_files(home, shelf)) for shelf in SHELVES)
    if not (has_frames and learning_folder(home).exists()):
        return Check(active=record.active, concerns=[unchecked(model)])
    command = [sys.executable, "-P", "-m", "linelens.learning.trial", str(home), str(model)]
    pipe = subprocess.PIPE  # It ends when its input closes, and so with this process.
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as child:
        assert child.stdout is not None
        try:
            child.wait(_HANG_S)
            return Check.model_validate_json(child.stdout.read())
        except (subprocess.TimeoutExpired, ValueError):
            child.kill()
    return Check(active=record.active, concerns=[unfinished(model, "its replay crashed or hung")])
