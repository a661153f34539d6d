"""char-ocr on simulated markings: fonts that it never saw, and the paper's coresets."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.ocr_tools import files_inspector, inspect, share
from benchmarks.peers import environment
from benchmarks.report import Row
from linelens.sdk import Bundle, Picture, read_labels, read_picture
from linelens_plugins.char_ocr.alphabet import SIGNS, UNKNOWN, differences, fold, split_lines
from linelens_plugins.char_ocr.geometry import to_grey
from linelens_plugins.char_ocr.inspector import CharOcr, OcrSettings
from linelens_plugins.char_ocr.training.dataset import parse_line
from linelens_sim.dataset import render, write_dataset
from linelens_sim.scenes.markings import MarkingScene
from linelens_sim.scenes.markings.camera import expose
from linelens_sim.scenes.markings.codes import fill
from linelens_sim.scenes.markings.lettering import Lettering, fonts_under
from linelens_sim.scenes.markings.marking import Mark, Marking
from linelens_sim.scenes.markings.packages import Body
from linelens_sim.scenes.markings.painter import Painter
from linelens_sim.scenes.markings.parts import Part

# No face of these families is among those of model.mk.
_UNSEEN_FONTS = ("font-hanken-grotesk", "font-lato", "font-manrope", "font-rhd")
_TEST_SEED, _TEST_FRAMES = 900, 390
_FONT_FRAMES, _SIGN_FRAMES = 1500, 300
_COMMON = "@$=<>[]!~;€£§°"
_NEVER_TRAINED = "¢‰∞≠≤≥√∫ƒþŁđœŒЮЛЧЩЪжлюλξζψθ†‡¡"
_CORESET_SEED, _CORESET_FRAMES = 901, 390
_CORESET_OPTIONS = {"steps": 60, "rate": 0.0003}


def unseen_fonts() -> Iterator[Row]:
    files = files_inspector()
    with tempfile.TemporaryDirectory() as name:
        dataset = Path(name)
        write_dataset(MarkingScene(_fonts(), missing_parts=True), dataset, _FONT_FRAMES, _TEST_SEED)
        right, count = _accuracy_in_true_boxes(Bundle.open(CharOcr.shipped_model), dataset)
        measured = f"{right:.2%} of {count:,}"
        yield Row("Unseen fonts: characters, lines cut out", measured)
        whole = dict(files.inspector.evaluate(dataset, files.judge))
    right = whole["character_accuracy"]
    yield Row("Unseen fonts: characters, whole frames", f"{right:.2%}")
    yield Row("Unseen fonts: lines, whole frames", f"{whole['line_accuracy']:.2%}")
    yield Row(
        f"Unseen fonts: of {_FONT_FRAMES:,} frames",
        f"{whole['review_rate']:.1%} review, {whole['false_calls']} false calls, "
        f"{whole['escapes']} with a misreading that would pass",
    )


def signs() -> Iterator[Row]:
    """One sign in a part number, plainly printed in an unseen font."""
    inspector, fonts = files_inspector().inspector, _fonts()
    kinds = {"known": SIGNS, "taught as unknown": _COMMON, "never trained on": _NEVER_TRAINED}
    for what, choice in kinds.items():
        rng, right, wrong = np.random.default_rng(_TEST_SEED), 0, 0
        for index in range(_SIGN_FRAMES):
            text = (
                fill(rng, "AA99") + choice[index % len(choice)] + fill(rng, "X" * rng.integers(4))
            )
            picture = _chip(text, Lettering.pick(rng, fonts, False, False), rng)
            for read in (it.text for it in inspect(inspector, picture).findings):
                if UNKNOWN not in read and inspect(inspector, picture, text=read).outcome == "pass":
                    right += fold(read) == fold(text)
                    wrong += fold(read) != fold(text)
        yield Row(f"Signs {what}: the right text passes", share(right, _SIGN_FRAMES))
        yield Row(f"Signs {what}: a wrong text would pass", share(wrong, _SIGN_FRAMES))


def missing_parts() -> Iterator[Row]:
    """The part's number is printed on the board, where the part should be."""
    inspector, scene = files_inspector().inspector, MarkingScene(_fonts(), missing_parts=True)
    passed: dict[str, list[bool]] = {"colour": [], "grey": []}
    for shot in (render(scene, _TEST_SEED, index, bad=True) for index in range(_FONT_FRAMES)):
        if shot.expect["text"] in split_lines(shot.row["text"]):
            picture = shot.views[""]
            is_grey = np.median(np.ptp(picture, axis=2) / (picture.max(2) + 1.0)) < 0.25
            outcome = inspect(inspector, picture, **shot.expect).outcome
            passed["grey" if is_grey else "colour"].append(outcome == "pass")
    for kind, each in passed.items():
        yield Row(f"Silkscreen passes, on a board in {kind}", share(sum(each), len(each)))


def _fonts() -> list[Path]:
    (packages,) = environment("fonts", *_UNSEEN_FONTS).glob("lib/*/site-packages")
    return fonts_under(packages)


def _chip(text: str, lettering: Lettering, rng: np.random.Generator) -> Picture:
    mark, scale = Mark(lettering.set(text, rng), text), rng.uniform(20, 36)
    body = Body((mark.width + 2, 3.5), (mark.width, 1), np.full(3, 40.0))
    columns, rows = round((mark.width + 5) * scale), round(7 * scale)
    picture = np.full((rows, columns, 3), (20, 100, 50), np.uint8)
    painter = Painter(picture, (columns / 2, rows / 2), scale, 0)
    Part("chip", body, Marking([mark]), np.full(3, 170.0)).paint(painter, rng)
    return expose(picture, scale, 40, 130, rng)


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
