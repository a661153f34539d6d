"""char-ocr on real markings, beside RapidOCR, and on simulated ones in fonts it never saw."""

import csv
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.ocr_simulated import coresets, missing_parts, signs, unseen_fonts
from benchmarks.ocr_tools import files_inspector, inspect, share
from benchmarks.peers import environment
from benchmarks.report import SHARED_DATA, Row
from linelens.imaging.locating import Locator
from linelens.imaging.regions import Layout, Region
from linelens.sdk import (
    LabelledFile,
    NamedFile,
    Outcome,
    Picture,
    encode_picture,
    find_examples,
    read_labels,
    read_picture,
)
from linelens_contracts import worst
from linelens_plugins.char_ocr.alphabet import SHAPES, UNKNOWN, fold, split_lines
from linelens_plugins.char_ocr.expectation import ExpectedMarking
from linelens_plugins.char_ocr.inspector import CharOcr
from linelens_plugins.char_ocr.verifying import Verifier

_SETS = ("ic-74ls", "smd-resistors", "dune-chips")
_PEER = "rapidocr==3.10.0"
_LEAST_PEER_IMAGES = 18
_MARKINGS = (
    ((715, 400, 165, 115), {"text": "LM393", "angle_deg": 90}),
    ((880, 408, 84, 52), {"text": "101"}),
    ((880, 461, 84, 52), {"text": "103"}),
)
_UNMARKED = {
    "photos with no part": ("loose-components/*/background", "board-components/*/not_mounted"),
    "parts with no text": ("loose-components/*/led", "board-components/*/ceramic_capacitor"),
}


def sections() -> dict[str, Callable[[], Iterable[Row]]]:
    return {
        "ocr-reading": reading,
        "ocr-verifying": verifying,
        "ocr-board": on_a_board,
        "ocr-retrained": retrained,
        "ocr-fonts": unseen_fonts,
        "ocr-signs": signs,
        "ocr-silkscreen": missing_parts,
        "ocr-coreset": coresets,
    }


def reading() -> Iterator[Row]:
    """Both read a file from disk, in turn, on one thread. The peer gets a sample of a set."""
    python = environment("rapidocr", _PEER, "onnxruntime") / "bin" / "python"
    command = [python, Path(__file__).with_name("ocr_peer.py")]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:

        def ask_peer(file: Path) -> Any:
            assert peer.stdin and peer.stdout
            print(file, file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        for name in _SETS:
            ask_peer(_rows(name)[0].file)
            yield from _read_set(name, ask_peer)


def _read_set(name: str, ask_peer: Callable[[Path], Any]) -> Iterator[Row]:
    ours: list[bool] = []
    theirs: list[bool] = []
    our_times, their_times = [], []
    files, rows = files_inspector(), _rows(name)
    for index, row in enumerate(rows):
        lines = split_lines(row.cells["text"])
        started = time.perf_counter()
        verdict = files.inspect(row.example)
        seconds = time.perf_counter() - started
        ours += [fold(line) in [fold(f.text or "") for f in verdict.findings] for line in lines]
        if index % max(1, len(rows) // _LEAST_PEER_IMAGES) == 0:
            answer = ask_peer(row.file)
            our_times.append(seconds)
            their_times.append(answer["seconds"])
            read = [fold(text.upper()) for text in answer["lines"]]  # It is forgiven any case.
            theirs += [fold(line.upper()) in read for line in lines]
    yield Row(
        f"{name}: lines read exactly",
        f"{share(sum(ours), len(ours))}; peer {share(sum(theirs), len(theirs))}",
    )
    our_ms, their_ms = (1000 * statistics.mean(each) for each in (our_times, their_times))
    measured = f"{our_ms:.1f} ms; peer {their_ms:.0f} ms; {their_ms / our_ms:.0f}×"
    yield Row(f"{name}: mean time an image", measured)


def verifying() -> Iterator[Row]:
    files = files_inspector()
    outcomes: Counter[Outcome] = Counter()
    tried = passed = 0
    for name in _SETS:
        here = Counter(
            files.inspect(row.example, {"text": row.cells["text"]}).outcome for row in _rows(name)
        )
        yield Row(f"{name}: the right text expected", _outcomes(here))
        outcomes += here
        for row in _rows(name):
            wrong = _one_off_outcomes(read_picture(row.file), row.cells["text"], files.inspector)
            tried, passed = tried + wrong.total(), passed + wrong[Outcome.PASS]
    yield Row("The right text expected", _outcomes(outcomes))
    yield Row("Every text one character off", f"{passed} of {tried:,} pass")

    for what, patterns in _UNMARKED.items():
        folders = [folder for pattern in patterns for folder in SHARED_DATA.glob(pattern)]
        # With nothing expected, any text that is read with confidence would pass.
        seen = Counter(files.inspect(each).outcome for each in find_examples(folders))
        yield Row(f"{what.capitalize()}, nothing expected", _outcomes(seen))


def on_a_board() -> Iterator[Row]:
    """The good test boards of `circuit-board`, whole and in regions."""
    inspector, seen = files_inspector().inspector, defaultdict[str, Counter[Outcome]](Counter)

    def outcome(picture: Picture, **expect: Any) -> Outcome:
        return inspect(inspector, picture, **expect).outcome

    for board, cuts in _boards("test"):
        seen["Three markings in regions"][worst(outcome(cut, **it) for cut, it in cuts)] += 1
        chip, expect = cuts[0]
        seen["The chip, turned by half"][outcome(chip[::-1, ::-1], **expect)] += 1
        seen["The chip's marking, on the whole frame"][outcome(board, **expect)] += 1
        seen["The code 103, on the whole frame"][outcome(board, text="103")] += 1
        seen["Silkscreen, on the whole frame"][outcome(board, text="OUTGNDVCC")] += 1
    yield from (Row(what, _outcomes(counts)) for what, counts in seen.items())


def retrained() -> Iterator[Row]:
    """As a station retrains: on the frames that went to review, with their true text."""
    shipped = files_inspector().inspector
    real = {
        name: [(read_picture(row.file), row.cells["text"]) for row in _rows(name)] for name in _SETS
    }
    resistors = real.pop("smd-resistors")
    train, test = (
        [(cut, it["text"]) for _, cuts in _boards(split) for cut, it in cuts]
        for split in ("train", "test")
    )
    others = [each for parts in real.values() for each in parts]
    yield Row("The chips' sets, before", _passing(shipped, others))
    for name, line, later in (
        ("smd-resistors", resistors[::2], resistors[1::2]),
        ("circuit-board's regions", train, test),
    ):
        stopped = [it for it in line if inspect(shipped, it[0], text=it[1]).outcome != "pass"]
        with tempfile.TemporaryDirectory() as folder:
            started = time.process_time()
            tuned = _retrain(shipped, stopped, Path(folder))
            seconds = time.process_time() - started
        yield Row(f"{name}: reviewed", f"{len(stopped)} of {len(line)}; {seconds:.0f} s to retrain")
        yield Row(f"{name}: other frames, before", _passing(shipped, later))
        yield Row(f"{name}: other frames, after", _passing(tuned, later))
        yield Row(f"{name}: the chips' sets, after", _passing(tuned, others))
        wrong = sum((_one_off_outcomes(*each, tuned) for each in later), Counter[Outcome]())
        yield Row(f"{name}: one character off, after", share(wrong[Outcome.PASS], wrong.total()))


def _retrain(start: Any, reviewed: Sequence[tuple[Picture, str]], folder: Path) -> CharOcr:
    with (folder / "labels.csv").open("w", newline="") as file:
        (table := csv.writer(file)).writerow(["file", "text"])
        for number, (picture, text) in enumerate(reviewed):
            (folder / f"{number}.png").write_bytes(encode_picture(picture, ".png"))
            table.writerow([f"{number}.png", text])
    (out := folder / "model").mkdir()
    return CharOcr(start.retrain(folder, out), start.settings)


def _passing(inspector: Any, parts: Iterable[tuple[Picture, str]]) -> str:
    return _outcomes(Counter(inspect(inspector, it, text=text).outcome for it, text in parts))


def _boards(split: str) -> Iterator[tuple[Picture, list[tuple[Picture, dict[str, Any]]]]]:
    """Each good board, and its regions with what they should say."""
    root = SHARED_DATA / "circuit-board"
    reference = NamedFile.read(min((root / "train" / "good").iterdir()))
    locator = Locator(layout := Layout(reference, tuple(box for box, _ in _MARKINGS)))
    for file in sorted((root / split / "good").iterdir()):
        pose = locator.locate(board := read_picture(file))
        cuts = [(pose.cut(board, Region("", box, layout)).picture, it) for box, it in _MARKINGS]
        yield board, cuts


def _one_off_outcomes(picture: Picture, text: str, inspector: Any) -> Counter[Outcome]:
    """Every substitution, insertion and deletion. One reading serves: `text` can't sway it."""
    readings = inspector.reader.read(picture)
    verifier = Verifier(readings, inspector.sure)
    truths = {fold(line) for line in split_lines(text)}
    wrong = {
        line[:at] + shape + line[at + drop :]
        for line in truths
        for at in range(len(line) + 1)
        for drop in (0, 1)
        for shape in set(SHAPES) - {UNKNOWN}
    }
    expects = (ExpectedMarking(text=[text]) for text in wrong - truths)
    return Counter(next(verifier.checks(expect)).outcome for expect in expects)


@cache
def _rows(name: str) -> list[LabelledFile]:
    if not (SHARED_DATA / name).is_dir():
        sys.exit(f"{SHARED_DATA / name} is missing")
    return read_labels(SHARED_DATA / name, "test")


def _outcomes(counts: Counter[Outcome]) -> str:
    others = "".join(f", {n} {each}" for each, n in counts.items() if each is not Outcome.PASS)
    return f"{share(counts[Outcome.PASS], counts.total())} pass{others}"
