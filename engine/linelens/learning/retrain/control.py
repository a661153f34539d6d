"""Starts a retrain as a process of the lowest priority, and tells how it is going."""

import subprocess
import sys
import threading
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import psutil
from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from linelens.base.errors import LinelensError
from linelens.learning.line import learning_folder, read_line, write_whole
from linelens.learning.priority import in_another_session, run_when_idle
from linelens.learning.subjects import model_to_retrain
from linelens_contracts.verdict import Timestamp


class Retraining(BaseModel):
    model: str
    by: str
    earlier: Path | None = None
    """A dataset to take the coreset from, in place of the model's own."""
    started_at: Timestamp = Field(default_factory=lambda: datetime.now(UTC))
    state: Literal["running", "done", "failed"] = "running"
    message: str = "Starting"
    lessons: dict[str, int] = Field(default_factory=dict)
    """The reviewed frames that it learns from, by label."""
    candidate: str | None = None
    process: tuple[int, float] | None = None
    """Its id, and when it began."""

    def save(self, home: Path) -> None:
        write_whole(_state_file(home), self.model_dump_json())


def start_retraining(home: Path, model: str, by: str, earlier: Path | None = None) -> None:
    """It ends with the caller."""
    line = read_line(home)
    job = Retraining(model=model_to_retrain(line, model), by=by, earlier=earlier)
    own_session = in_another_session(line.engine_pid)
    with FileLock(learning_folder(home) / "retraining.lock"):
        if (other := retraining(home)) and other.state == "running":
            raise LinelensError(f"{other.model} is being retrained; one at a time")
        with log_file(home).open("wb") as log:
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", "linelens.learning.retrain.job", home],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=own_session,
            )
        threading.Thread(target=child.wait, daemon=True).start()
        run_when_idle(child.pid, own_session)
        job.process = child.pid, psutil.Process(child.pid).create_time()
        job.save(home)


def started_job(home: Path) -> Retraining:
    """For the process that was started for it."""
    with FileLock(learning_folder(home) / "retraining.lock"):
        return Retraining.model_validate_json(_state_file(home).read_bytes())


def retraining(home: Path) -> Retraining | None:
    """The latest."""
    if (job := _read(home)) is None or job.state != "running":
        return job
    with suppress(OSError, IndexError):
        job.message = log_file(home).read_text(encoding="utf-8", errors="replace").splitlines()[-1]
    if _is_alive(job):
        return job
    if (ended := _read(home)) and ended.state != "running":  # Since the first look.
        return ended
    return job.model_copy(update={"state": "failed", "message": f"it was cut off: {job.message}"})


def needs_the_extra(error: ModuleNotFoundError) -> str:
    return f"training needs {error.name}: install linelens with its `train` extra"


def log_file(home: Path) -> Path:
    return learning_folder(home) / "retraining.log"


def _state_file(home: Path) -> Path:
    return learning_folder(home) / "retraining.json"


def _read(home: Path) -> Retraining | None:
    with suppress(OSError, ValidationError):
        return Retraining.model_validate_json(_state_file(home).read_bytes())
    return None


def _is_alive(job: Retraining) -> bool:
    with suppress(psutil.Error):
        if job.process and (process := psutil.Process(job.process[0])).is_running():
            return process.create_time() == job.process[1] and process.status() != "zombie"
    return False
