"""Starts a retrain as a process of low priority, tells how it is going, and cancels it."""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import psutil
from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from linelens.base.errors import LinelensError
from linelens.learning.line import learning_folder, read_line, write_whole
from linelens.learning.priority import in_another_session, run_behind_the_line
from linelens.learning.subjects import model_to_retrain
from linelens_contracts.verdict import Timestamp

_STARVED_SHARE, _SETTLING_S = 0.5, 3


class Retraining(BaseModel):
    model: str
    by: str
    earlier: Path | None = None
    """A dataset to take the coreset from, in place of the model's own."""
    started_at: Timestamp = Field(default_factory=lambda: datetime.now(UTC))
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    message: str = "Starting"
    waits_for: str | None = None
    """Why it is slow, while it is."""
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
        run_behind_the_line(child.pid, own_session)
        job.process = child.pid, psutil.Process(child.pid).create_time()
        job.save(home)


def cancel_retraining(home: Path, model: str, by: str) -> None:
    with FileLock(learning_folder(home) / "retraining.lock"):
        job = retraining(home)
        if not (job and job.model == model and job.state == "running" and (it := _process(job))):
            raise LinelensError(f"{model} is not being retrained")
        with suppress(psutil.Error):
            for process in (it, *it.children(recursive=True)):
                process.kill()
        while _process(job):  # Or it could yet write its own state.
            time.sleep(0.01)
        job.state, job.message, job.waits_for = "cancelled", f"cancelled by {by}", None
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
    if process := _process(job):
        job.waits_for = _waits_for(process)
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


def _process(job: Retraining) -> psutil.Process | None:
    """While it lives."""
    with suppress(psutil.Error):
        if job.process:
            process = psutil.Process(job.process[0])
            if process.create_time() == job.process[1] and process.status() != "zombie":
                return process
    return None


def _waits_for(process: psutil.Process) -> str | None:
    with suppress(psutil.Error):
        age_s = time.time() - process.create_time()
        share = sum(process.cpu_times()[:2]) / max(age_s, _SETTLING_S)
        if age_s > _SETTLING_S and share < _STARVED_SHARE:
            if process.status() == psutil.STATUS_DISK_SLEEP:
                return "It waits for the disk"
            if process.status() == psutil.STATUS_RUNNING:
                return f"It waits for the processor, and has had {share:.0%} of a core"
    return None
