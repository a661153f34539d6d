"""Starts a product's teaching as a process of low priority, tells how it goes, and cancels it."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Literal

import psutil
from pydantic import BaseModel, Field, ValidationError

from linelens.base.errors import LinelensError
from linelens.base.files import write_atomically
from linelens.base.processes.child import ONE_THREAD, end_child
from linelens.learning.priority import run_behind_the_line
from linelens.learning.products.material import Material, Workbench
from linelens.plugin.teacher import Reading
from linelens_contracts.verdict import Timestamp

_READING_S, _MOST_LINES = 120, 300


class Job(BaseModel):
    """What the process is asked, and what it answers in the same file."""

    material: Material
    by: str = ""
    started_at: Timestamp = Field(default_factory=lambda: datetime.now(UTC))
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    message: str = ""
    needs_anchors: bool = False
    model: str | None = None
    labels: list[str] = []
    reading: Reading | None = None

    @classmethod
    def load(cls, work: Path) -> "Job":
        return cls.model_validate_json((work / "job.json").read_bytes())

    def save(self, work: Path) -> None:
        write_atomically(work / "job.json", self.model_dump_json().encode())


class Teachings:
    """One product is taught at a time. The process ends with the caller's."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._latest: tuple[Workbench, subprocess.Popen[bytes]] | None = None

    @property
    def running(self) -> Workbench | None:
        latest = self._latest
        return latest[0] if latest and latest[1].poll() is None else None

    def start(self, bench: Workbench, by: str) -> None:
        if other := self.running:
            raise LinelensError(f"{other.product} is being taught; one at a time")
        if self._latest:
            end_child(self._latest[1])
        (work := _work(bench)).mkdir(exist_ok=True)
        Job(material=bench.read(), by=by).save(work)
        with (work / "log").open("wb") as log:
            self._latest = bench, self._start("teach", bench, work, log)

    def cancel(self, bench: Workbench, by: str) -> None:
        if not self._latest or self.running != bench:
            raise LinelensError(f"{bench.product} is not being taught")
        with suppress(psutil.Error):
            for helper in psutil.Process(self._latest[1].pid).children(recursive=True):
                helper.kill()
        end_child(self._latest[1])
        job = Job.load(work := _work(bench))
        job.state, job.message, job.model = "cancelled", f"cancelled by {by}", None
        job.save(work)
        shutil.rmtree(scratch_folder(self._home), ignore_errors=True)

    def job(self, bench: Workbench) -> Job | None:
        """The latest."""
        running = self.running == bench  # First, or it could end between the two looks.
        try:
            job = Job.load(_work(bench))
        except (OSError, ValidationError):
            return None
        if running:
            job.state = "running"
        elif job.state == "running":
            job.state = "failed"
            job.message = "it was cut off: the engine was restarted, or memory ran out"
        return job

    def read_files(self, bench: Workbench, material: Material) -> Reading:
        """In a process, since a large design would hold up the console for seconds."""
        asked = Material(**material.model_dump(include={"inspector", "files", "choices"}))
        with tempfile.TemporaryDirectory(prefix="linelens-") as name:
            Job(material=asked).save(work := Path(name))
            child = self._start("read", bench, work, None)
            with suppress(subprocess.TimeoutExpired):
                child.wait(_READING_S)
            end_child(child)
            job = Job.load(work)
        if job.reading is None:
            raise LinelensError(job.message or "the file takes too much time or memory to read")
        return job.reading

    def _start(
        self, task: str, bench: Workbench, work: Path, log: IO[bytes] | None
    ) -> subprocess.Popen[bytes]:
        # torch finds by itself how many cores the line leaves free.
        threads = {key: value for key, value in ONE_THREAD.items() if key != "OMP_NUM_THREADS"}
        folders = (each.absolute() for each in (self._home, bench.folder, work))
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "linelens.learning.products.job", task, *folders],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env=threads | os.environ,
        )
        run_behind_the_line(child.pid)
        return child


def scratch_folder(home: Path) -> Path:
    return home / "learning" / "teaching"


def said(bench: Workbench) -> list[str]:
    """What `linelens train` would have printed."""
    with suppress(OSError):
        text = (_work(bench) / "log").read_text(encoding="utf-8", errors="replace")
        return shortened(text).splitlines()[-_MOST_LINES:]
    return []


def shortened(text: str) -> str:
    """The user knows pictures by their folder and name alone."""
    return text.replace("photos/train/", "")


def _work(bench: Workbench) -> Path:
    return bench.folder / "teaching"
