"""Board programs on panels, on several views, and on both cores."""

import time
import tracemalloc
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from statistics import median

import cv2
import numpy as np

from benchmarks.program import DESIGN, choices
from benchmarks.program_tools import calls, inspector, passing, teach, told
from benchmarks.report import SHARED_DATA, Row, scratch
from linelens.inspection.barcodes import Barcode
from linelens.sdk import Outcome, encode_picture
from linelens.testing.inspectors import Bench, as_job
from linelens_plugins.assembly_detect.inspector import AssemblyDetect
from linelens_sim.scenes import smt

_PANELS = SHARED_DATA / "circuit-board-edited" / "panels"
_SHAPES = ((2, 1), (3, 2), (4, 3), (6, 4), (8, 6))
_PX_PER_MM = 20


def sections() -> dict[str, Callable[[], Iterator[Row]]]:
    return {"panels-edited": edited, "panels-simulated": simulated, "program-cores": cores}


def edited() -> Iterator[Row]:
    files = sorted(_PANELS.glob("*.jpg"))
    good = [each for each in files if each.stem.startswith("good")]
    for count, options in ((30, {"design": DESIGN}), (30, {}), (5, {"design": DESIGN})):
        alone, bad, named, passed = [], [], [], []
        for photos in choices(count):
            inspect = inspector(teach(photos, **options))
            reports = {each: inspect(each, {"boards": 4}) for each in files}
            alone.append(passing(inspect(each) for each in files if each not in good))
            bad.append(passing(it for each, it in reports.items() if each not in good))
            passed.append(passing(reports[each] for each in good))
            named.append(
                [
                    [it.outcome is not Outcome.PASS for it in report.boards]
                    == [False, "b2" in each.stem, False, "xout4" in each.stem]
                    for each, report in reports.items()
                    if each not in good
                ]
            )
        taught = f"From {count} photos of one board" + " and its design" * bool(options)
        yield Row(f"{taught}: bad panels that pass, with no `boards`", told(alone))
        yield Row("With `boards=4`: bad panels that pass", told(bad))
        yield Row("Bad panels on which just the bad boards are stopped", told(named))
        yield Row("Good panels that pass", told(passed))


def simulated(first_seed: int = 910_000) -> Iterator[Row]:
    """Taught from one panel of four. Every third board lacks a part."""
    rng = np.random.default_rng(first_seed)
    product = smt.with_room_for_a_label(smt.make_product(rng, 28, 20))
    light, fitted = smt.Light.random(rng), [part.ref for part in product.parts if part.fit]

    def photo(columns, rows, lacking):
        panel, numbers = smt.Panel(product, columns, rows, True), range(1, columns * rows + 1)
        faults = {it: [smt.Fault("missing", ref, "reflowed")] for it, ref in lacking.items()}
        units = [smt.build(product, rng, faults.get(it, ())) for it in numbers]
        serials = {it: f"SN{rng.integers(10**8):08}" for it in numbers}
        picture = smt.photograph_panel(panel, units, rng, light, _PX_PER_MM, serials=serials)
        return encode_picture(picture), serials

    (good := scratch() / "panel.jpg").write_bytes(photo(2, 2, {})[0])
    smt.write_kicad(product, design := scratch() / "panel.kicad_pcb")
    bench = Bench(AssemblyDetect, teach([good], design=design).folder, {"waive": "*"}, None)
    bench.step = replace(bench.step, barcode=Barcode(("",)))
    for columns, rows in _SHAPES:
        count, tally = columns * rows, Counter()
        lacking = {it: str(rng.choice(fitted)) for it in range(2, count + 1, 3)}
        frame, serials = photo(columns, rows, lacking)
        job = as_job({"": frame}, {"boards": count})
        (report,) = bench.run([job])
        seconds = median(
            _timed(lambda job=job: bench.run([job]), time.process_time) for _ in range(3)
        )
        tracemalloc.start()
        bench.run([job])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        called = {(each.measurements["board"], each.ref) for each in calls(report)}
        for each in report.boards:
            tally.update(serial=each.serial == serials[each.board])
            tally.update(stopped=each.board not in lacking and each.outcome is not Outcome.PASS)
        yield Row(
            f"{count} boards: faults on the right board; right serials; good boards stopped",
            f"{len(called & lacking.items())} of {len(lacking)}; {tally['serial']} of {count}; "
            f"{tally['stopped']} of {count - len(lacking)}",
        )
        yield Row(
            "For each board: processor time; memory for arrays",
            f"{1000 * seconds / count:.0f} ms; {peak / count / 1e6:.1f} MB",
        )


def cores(seed: int = 920_000) -> Iterator[Row]:
    """From a frame's bytes to its report, with one thread and with two, by turns."""
    rng = np.random.default_rng(seed)
    product, light = smt.make_product(rng, 150, 105, 500), smt.Light.random(rng)
    first, second = (
        smt.photograph(smt.build(product, rng), rng, light, 30, (5472, 3648)).picture
        for _ in range(2)
    )
    (good := scratch() / "large.jpg").write_bytes(encode_picture(first))
    smt.write_kicad(product, design := scratch() / "large.kicad_pcb")
    bench = Bench(AssemblyDetect, teach([good], design=design).folder, {"waive": "*"}, None)
    for name, frame in (("raw", second), ("JPEG", encode_picture(second))):
        job, seconds = as_job({"": frame}, None), {1: [], 2: []}
        for threads in (1, 2) * 8:
            cv2.setNumThreads(threads)
            seconds[threads].append(_timed(lambda job=job: bench.run([job]), time.perf_counter))
        one, two = (1000 * median(each[1:]) for each in seconds.values())
        yield Row(
            f"20 megapixels, {len(product.parts)} parts, {name}: one core; two",
            f"{one:.0f} ms; {two:.0f} ms: {one / two:.2f}×",
        )


def _timed(work: Callable[[], object], clock: Callable[[], float]) -> float:
    started = clock()
    work()
    return clock() - started
