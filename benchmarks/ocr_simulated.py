"""char-ocr on simulated markings: fonts that it never saw, and the paper's coresets."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.ocr_tools import files_inspector
from benchmarks.peers import environment
from benchmarks.report import Row
from linelens.sdk import Bundle, read_labels, read_picture
from linelens_plugins.char_ocr.alphabet import differences, fold, split_lines
from linelens_plugins.char_ocr.geometry import to_grey
from linelens_plugins.char_ocr.inspector import CharOcr, OcrSettings
from linelens_plugins.char_ocr.training.dataset import parse_line
from linelens_sim.dataset import write_dataset
from linelens_sim.scenes.markings import MarkingScene
from linelens_sim.scenes.markings.lettering import fonts_under

# No face of these families is among those of model.mk.
_UNSEEN_FONTS = ("font-hanken-grotesk", "font-lato", "font-manrope", "font-rhd")
_TEST_SEED, _TEST_FRAMES = 900, 390
_CORESET_SEED, _CORESET_FRAMES = 901, 390
_CORESET_OPTIONS = {"steps": 60, "rate": 0.0003}


def unseen_fonts() -> Iterator[Row]:
    (packages,) = environment("fonts", *_UNSEEN_FONTS).glob("lib/*/site-packages")
    files = files_inspector()
    with tempfile.TemporaryDirectory() as name:
        dataset = Path(name)
        write_dataset(MarkingScene(fonts_under(packages)), dataset, _TEST_FRAMES, _TEST_SEED)
        right, count = _accuracy_in_true_boxes(Bundle.open(CharOcr.shipped_model), dataset)
        measured = f"{right:.2%} of {count:,}"
        yield Row("Unseen fonts: characters, lines cut out", measured)
        whole = dict(files.inspector.evaluate(dataset, files.judge))
    right = whole["character_accuracy"]
    yield Row("Unseen fonts: characters, whole frames", f"{right:.2%}")
    yield Row("Unseen fonts: lines, whole frames", f"{whole['line_accuracy']:.2%}")
    yield Row(
        f"Unseen fonts: of {_TEST_FRAMES:,} frames",
        f"{whole['review_rate']:.1%} review, {whole['false_calls']} false calls, "
        f"{whole['escapes']} with a misreading that would pass",
    )


def coresets() -> Iterator[Row]:
    """The shipped model is tuned on new frames four times, each with the same number of steps."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_dataset(MarkingScene(), folder / "train", _CORESET_FRAMES, _CORESET_SEED)
        write_dataset(MarkingScene(), folder / "test", _TEST_FRAMES, _TEST_SEED)
        right, count = _accuracy_in_true_boxes(Bundle.open(CharOcr.shipped_model), folder)
        yield Row("Before tuning", f"{right:.2%} of {count:,} characters")
        for method in ("grid", "n-pick", "random", None):
            out = Path(tempfile.mkdtemp(dir=folder))
            bundle = CharOcr.train(folder, out, _CORESET_OPTIONS | {"coreset": method})
            right, _ = _accuracy_in_true_boxes(bundle, folder)
            lines = bundle.manifest.origin["stages"][-1]["lines"]
            yield Row(f"{method or 'whole set'}, {lines:,} lines", f"{right:.2%}")


def _accuracy_in_true_boxes(bundle: Bundle, dataset: Path) -> tuple[float, int]:
    """As in the paper, someone else has found the text. No grammar helps."""
    reader = CharOcr(bundle, OcrSettings()).reader
    edits = count = 0
    for row in read_labels(dataset, "test"):
        grey = to_grey(read_picture(row.file))
        texts, places = (split_lines(row.cells[column]) for column in ("text", "lines"))
        for text, place in zip(map(fold, texts), places, strict=True):
            read = reader.side(grey, parse_line(place, row.place)).candidates[0].shapes
            edits, count = edits + len(differences(text, read)), count + len(text)
    return 1 - edits / count, count
