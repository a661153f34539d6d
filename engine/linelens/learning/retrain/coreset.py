"""A sample of what a model was trained on. It travels in the bundle, so it is never lost."""

import io
import json
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from linelens.data.datasets import Example
from linelens.imaging.pictures import Undecodable
from linelens.learning.retrain.dataset import REVIEWED, Lesson, read_dataset
from linelens.models.bundle import Bundle
from linelens.plugin.inspector import Inspector
from linelens.plugin.scene import Scene

CORESET = "coreset.zip"
_INDEX = "index.json"
_LEAST_A_CLASS = 30
_MOST_BYTES = 100_000_000
_SEED = 1


def with_coreset(inspector: Inspector[Any, Any], dataset: Path) -> Bundle:
    """The bundle of `inspector`, which was just trained on `dataset`, sealed anew."""
    bundle, index = inspector.require_bundle(), []
    with zipfile.ZipFile(bundle.folder / CORESET, "w") as archive:
        for number, (name, label, files) in enumerate(choose(inspector, dataset)):
            entries = {view: f"{number}-{n}{it[1]}" for n, (view, it) in enumerate(files.items())}
            for view, entry in entries.items():
                archive.writestr(zipfile.ZipInfo(entry), files[view][0])  # With no date in it.
            index.append({"name": name, "label": label, "files": entries})
        archive.writestr(zipfile.ZipInfo(_INDEX), json.dumps(index))
    return Bundle.seal(bundle.folder, bundle.manifest)


def read_coreset(bundle: Bundle) -> Iterator[Lesson]:
    with zipfile.ZipFile(io.BytesIO(bundle.read(CORESET))) as archive:
        for number, each in enumerate(json.loads(archive.read(_INDEX))):
            entries = each["files"].items()
            files = {view: (archive.read(entry), Path(entry).suffix) for view, entry in entries}
            yield Lesson(_name(each["name"], number), each["label"], files)


def choose(inspector: Inspector[Any, Any], dataset: Path) -> Iterator[Lesson]:
    """Labels take turns, so that a rare one is kept whole."""
    assert inspector.learns_from is not None
    by_label: dict[str, list[Example]] = defaultdict(list)
    for example in read_dataset(dataset, inspector.learns_from, declared_views(inspector)):
        by_label[str(example.label)].append(example)
    rng, most, room = np.random.default_rng(_SEED), inspector.coreset_size, _MOST_BYTES
    if inspector.learns_from == "classes":
        most = max(most, _LEAST_A_CLASS * len(by_label))
    queues = [_best_first(examples, rng) for examples in by_label.values()]
    for number, example in enumerate(_in_turn([queues[i] for i in rng.permutation(len(queues))])):
        if number >= most or room <= 0:
            return
        try:
            files = {view: (it.read_bytes(), it.suffix) for view, it in example.files.items()}
            lesson = Lesson(_name(example.id, number), str(example.label), files)
            lesson = lesson.shrunk(inspector.enough_pixels)
        except (OSError, Undecodable):  # Training has named it.
            continue
        room -= sum(len(data) for data, _ in lesson.files.values())
        yield lesson


def rendered(inspector: Inspector[Any, Any], scene: Scene) -> Iterator[Lesson]:
    """What stands in for the coreset of a model that was trained on the simulator."""
    for number in range(inspector.coreset_size):
        rng = np.random.default_rng([_SEED, number])
        shot = scene.render(number, rng, bool(rng.random() < getattr(scene, "bad_share", 0)))
        files = {view: (data, shot.suffix) for view, data in shot.encoded().items()}
        label = shot.row["text"] if inspector.learns_from == "text" else shot.label
        yield Lesson(_name("", number), label, files).shrunk(inspector.enough_pixels)


def declared_views(inspector: Inspector[Any, Any]) -> Sequence[str]:
    return inspector.require_bundle().manifest.views or inspector.views


def _best_first(examples: Sequence[Example], rng: np.random.Generator) -> list[Example]:
    """Reviewed frames, which were hard, may take half of a label's places."""
    shuffled = [examples[index] for index in rng.permutation(len(examples))]
    reviewed = [each for each in shuffled if REVIEWED.fullmatch(each.id)]
    return _in_turn([reviewed, [each for each in shuffled if not REVIEWED.fullmatch(each.id)]])


def _in_turn(queues: Sequence[Sequence[Example]]) -> list[Example]:
    return [each for each in chain.from_iterable(zip_longest(*queues)) if each]


def _name(given: str, number: int) -> str:
    return given if REVIEWED.fullmatch(given) else f"earlier-{number}"
