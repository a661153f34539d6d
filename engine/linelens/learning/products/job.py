"""The process that reads a product's files, or teaches it."""

import os
import shutil
import sys
from itertools import count
from pathlib import Path

from linelens.base.errors import LinelensError, describe
from linelens.base.processes.child import live_as_child
from linelens.learning.products.material import Workbench
from linelens.learning.products.teaching import Job, scratch_folder, shortened
from linelens.models.registry import Registry
from linelens.plugin.discovery import Plugins
from linelens.plugin.teacher import NeedsAnchors
from linelens.workers.memory import yield_to_the_engine
from linelens_contracts.topics import MAX_NAME_LENGTH


def work_on(task: str, job: Job, home: Path, bench: Workbench, scratch: Path) -> None:
    kind = Plugins().inspector(job.material.inspector)
    if kind.teacher is None:
        raise LinelensError(f"{kind.name} cannot be taught in the console")
    shutil.rmtree(scratch, ignore_errors=True)  # Of one that was cut off.
    (out := scratch / "bundle").mkdir(parents=True)
    os.chdir(scratch)
    options = job.material.link(bench.files, scratch)
    if task == "read":
        job.reading = kind.teacher.read(options)
        return
    from linelens.learning.training import train_bundle

    bundle = train_bundle(kind, Path("photos"), out, options)
    registry = Registry(home)
    job.model = registry.add(_free_name(bench.product, registry), bundle, job.by).ref.name
    job.labels = bundle.manifest.labels


def _free_name(product: str, registry: Registry) -> str:
    """Each teaching is a model of its own, so the line changes only when its recipe does."""
    taken, stem = registry.names(), product[: MAX_NAME_LENGTH - 5]
    names = (f"{stem}-{number}" if number > 1 else product for number in count(1))
    return next(name for name in names if name not in taken)


def main(task: str, home: Path, folder: Path, work: Path) -> None:
    live_as_child()
    yield_to_the_engine()
    job, scratch = Job.load(work), work / "scratch" if task == "read" else scratch_folder(home)
    try:
        work_on(task, job, home, Workbench(folder), scratch)
        job.state = "done"
    except NeedsAnchors as error:
        job.state, job.message, job.needs_anchors = "failed", error.cause, True
    except Exception as error:
        job.state, job.message = "failed", shortened(describe(error))
    shutil.rmtree(scratch, ignore_errors=True)
    job.save(work)
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1], *map(Path, sys.argv[2:5]))
