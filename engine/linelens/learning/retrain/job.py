"""The process that retrains: dataset, training, coreset, registry, and a first replay."""

import os
import shutil
import sys
from pathlib import Path

from linelens.base.errors import describe
from linelens.base.processes.child import live_as_child
from linelens.inspection.loading import load_inspector
from linelens.learning.line import learning_folder, read_line
from linelens.learning.retrain.control import Retraining, needs_the_extra, started_job
from linelens.learning.retrain.coreset import with_coreset
from linelens.learning.retrain.export import Syllabus
from linelens.learning.trial import replay_kept
from linelens.models.bundle import Bundle
from linelens.training.progress import say
from linelens.workers.memory import yield_to_the_engine


def retrain(home: Path, job: Retraining, work: Path) -> None:
    line = read_line(home)
    say("Gathering reviewed frames, and what was learnt before")
    syllabus = Syllabus(line, job.model)
    syllabus.write(dataset := work / "dataset", job.earlier)
    job.lessons = dict(syllabus.taught)
    job.save(home)
    say(syllabus.summary)

    (out := work / "bundle").mkdir()
    old = syllabus.inspector
    new = load_inspector(type(old), old.retrain(dataset, out), syllabus.settings)
    bundle, registry = with_coreset(new, dataset), line.planner.registry
    if not registry.stamp(job.model):  # So that the station has a version to roll back to.
        registry.add(job.model, old.require_bundle(), job.by)
    made = {"from": syllabus.model.ref.version or 1, "by": job.by}
    origin = bundle.manifest.origin | {"retrained": made | {"reviews": syllabus.taught.total()}}
    bundle = Bundle.seal(bundle.folder, bundle.manifest.model_copy(update={"origin": origin}))
    job.candidate = str(registry.add(job.model, bundle, job.by).ref)

    say(f"Replaying kept frames through {job.candidate}")
    replay_kept(line, registry.find(job.candidate))
    job.message = f"{job.candidate} is stored: {syllabus.summary}"


def main(home: Path) -> None:
    live_as_child()
    yield_to_the_engine()
    job, work = started_job(home), learning_folder(home) / "work"
    shutil.rmtree(work, ignore_errors=True)  # Of one that was cut off.
    try:
        retrain(home, job, work)
        job.state = "done"
    except ModuleNotFoundError as error:
        job.state, job.message = "failed", needs_the_extra(error)
    except Exception as error:
        job.state, job.message = "failed", describe(error)
    shutil.rmtree(work, ignore_errors=True)
    job.save(home)
    os._exit(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
