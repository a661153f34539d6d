"""Board programs: the sections, and those of them on the photos of a small sensor board."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from math import dist
from pathlib import Path
from statistics import mean

from benchmarks import program_boards as boards
from benchmarks import program_simulated as simulated
from benchmarks.assembly_tools import milliseconds
from benchmarks.peers import environment
from benchmarks.program_tools import calls, inspector, passing, retrain, teach, told
from benchmarks.report import SHARED_DATA, Row
from linelens.sdk import Finding, Report

BOARDS = SHARED_DATA / "circuit-board"
DESIGN = BOARDS / "sensor-pos.csv"

# Read from the set's defects.csv and its photos; model-labelled.
_AT_PARTS = {
    "test-anomaly_5": "D4 R4 R5",
    "test-anomaly_7": "D3",
    "train-anomaly_14": "C1 C2",
    "test-anomaly_17": "J1",
    "test-anomaly_1": "D3",
    "test-anomaly_14": "J1",
    "test-anomaly_12": "U1",
    "train-anomaly_9": "J1",
    "train-anomaly_7": "C1 C2",
}
_DRAWN = {
    "resistor_at_C1": "wrong-part C1",
    "reversed_LED_D1": "reversed D1",
    "shift_R2_half_width": "shifted R2",
    "swap_R1_101_R2_103": "wrong-part R1 R2",
    "swap_R3_C1": "wrong-part R3 C1",
}
_SAME_PLACE_PIXELS = 40


def sections() -> dict[str, Callable[[], Iterator[Row]]]:
    return {
        "program-one-photo": one_photo,
        "program-no-design": no_design,
        "program-retrained": retrained,
        "program-edited": edited,
        "program-bare": boards.bare_and_populated,
        "program-smps": boards.smps,
        "program-speed": boards.speed,
    }


def long_sections() -> dict[str, Callable[[], Iterator[Row]]]:
    return {
        "program-peers": peers,
        "program-cad": boards.with_cad,
        "program-simulated": partial(simulated.faults, 4, 12),
        "program-blemishes": partial(simulated.blemishes, 4, 25),
    }


def choices(count: int) -> list[list[Path]]:
    """Three runs of the training photos, each from another first one."""
    photos = sorted(BOARDS.glob("train/good/*"))
    return [(photos[start:] + photos[:start])[:count] for start in (0, 10, 20)]


def tested(label: str) -> list[Path]:
    return sorted(BOARDS.glob(f"test/{label}/*"))


def one_photo() -> Iterator[Row]:
    distinct, named, good_calls, bad_calls, passed = [], [], [], [], []
    for photos in choices(1):
        inspect = inspector(teach(photos, design=DESIGN))
        good, bad = ({file.stem: inspect(file) for file in tested(it)} for it in ("good", "bad"))
        distinct.append(
            [any(_is_rare(it, [*good.values()]) for it in calls(each)) for each in bad.values()]
        )
        refs = {name: {each.ref for each in calls(report)} for name, report in bad.items()}
        named.append(
            [ref in refs[name] for name, each in _AT_PARTS.items() for ref in each.split()]
        )
        good_calls += [len(calls(each)) for each in good.values()]
        bad_calls += [len(calls(each)) for each in bad.values()]
        passed.append(passing(good.values()))
    yield Row("Bad boards with a call that most good ones do not have", told(distinct))
    yield Row("Faults at a part that name it", told(named))
    yield Row(
        "Calls on a good board; on a bad one", f"{mean(good_calls):.2f}; {mean(bad_calls):.2f}"
    )
    yield Row("Good boards that pass", told(passed))


def no_design() -> Iterator[Row]:
    for count in (5, 12, 30):
        inspects = [inspector(teach(photos)) for photos in choices(count)]
        for label in ("bad", "good"):
            runs = [passing(map(inspect, tested(label))) for inspect in inspects]
            yield Row(f"From {count} photos: {label} boards that pass", told(runs))


def retrained() -> Iterator[Row]:
    inspects, seconds = [], []
    for first, *reviewed in choices(11):
        inspect = inspector(start := teach([first], design=DESIGN))
        accepted = [file for file in reviewed if calls(inspect(file))]
        started = time.process_time()
        inspects.append(inspector(retrain(start, accepted) if accepted else start))
        seconds.append(time.process_time() - started)
    for label in ("good", "bad"):
        runs = [passing(map(inspect, tested(label))) for inspect in inspects]
        yield Row(f"One photo, then ten boards reviewed: {label} boards that pass", told(runs))
    yield Row("Retraining, at most", f"{max(seconds):.1f} s")


def edited() -> Iterator[Row]:
    stopped, named = [], []
    files = sorted((SHARED_DATA / "circuit-board-edited" / "single").iterdir())
    for photos in choices(5):
        inspect = inspector(teach(photos, design=DESIGN))
        reports = [inspect(file) for file in files]
        stopped.append([not each for each in passing(reports)])
        named.append([_names(*each) for each in zip(reports, files, strict=True)])
    yield Row("Drawn-in faults that are stopped", told(stopped))
    yield Row("With the right part and kind", told(named))


def peers() -> Iterator[Row]:
    """A peer gets the best limit for these very photos. The program keeps its own."""
    python = environment("anomalib", "anomalib==2.7.0") / "bin" / "python"
    words = [python, "-P", Path(__file__).with_name("program_peer.py")]
    for count in (5, 30):
        taught, good, bad = choices(count)[0], tested("good"), tested("bad")
        inspect, frames = inspector(teach(taught)), cycle(good)
        (ours,) = milliseconds(lambda inspect=inspect, it=frames: inspect(next(it)), rounds=20)
        escapes, passes = (sum(passing(map(inspect, each))) for each in (bad, good))
        stopped = f"{escapes} escapes; {len(good) - passes} of {len(good)} good boards stopped"
        yield Row(f"From {count} photos: a program", f"{stopped}; {ours:.0f} ms")
        job = json.dumps({"taught": taught, "good": good, "bad": bad}, default=str)
        quiet = os.environ | {"TQDM_DISABLE": "1"}
        done = subprocess.run(
            words, input=job, env=quiet, stdout=subprocess.PIPE, text=True, check=True
        )
        for peer in json.loads(done.stdout.splitlines()[-1]):
            false = sum(score >= min(peer["bad"]) for score in peer["good"])
            speed = f"{peer['ms']:.0f} ms, {peer['ms'] / ours:.1f}× as long"
            yield Row(
                peer["name"], f"0 escapes; {false} of {len(good)} good boards stopped; {speed}"
            )


def _names(report: Report, file: Path) -> bool:
    kind, *refs = _DRAWN.get(file.stem, "").split() or file.stem.split("_")[:2]
    return {(ref, kind) for ref in refs} <= {(each.ref, each.label) for each in calls(report)}


def _is_rare(call: Finding, good: list[Report]) -> bool:
    """A call on the same part counts as the same, whatever its kind."""

    def same(other: Finding) -> bool:
        places = [(it.measurements["good_x"], it.measurements["good_y"]) for it in (call, other)]
        return call.ref == other.ref and (bool(call.ref) or dist(*places) < _SAME_PLACE_PIXELS)

    return 2 * sum(any(map(same, calls(each))) for each in good) < len(good)
