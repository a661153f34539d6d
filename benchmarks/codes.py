"""Reading codes in 12-megapixel frames, and regions and serials on panels."""

import time
import tracemalloc
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from statistics import median
from string import ascii_uppercase, digits
from typing import NamedTuple

import cv2
import numpy as np
import zxingcpp

from benchmarks.report import SHARED_DATA, Row
from linelens.imaging.pictures import decode_file
from linelens.imaging.regions import Layout, Region
from linelens.inspection.barcodes import Barcode
from linelens.inspection.boards import panel_of
from linelens.inspection.jobs import Job, Payload
from linelens.inspection.pipeline import Pipeline
from linelens.inspection.steps import Step
from linelens.sdk import (
    Inspector,
    NamedFile,
    Picture,
    Report,
    encode_picture,
    read_codes,
    read_picture,
)
from linelens_sim.scenes import smt
from linelens_sim.scenes.barcodes import KINDS, STYLES, put_code
from linelens_sim.scenes.optics import photograph

_WIDTH, _HEIGHT = 4000, 3000
_COLUMNS, _ROWS = 5, 4
_BOARDS = 4
_PAINT = (255, 0, 255)


class Planted(NamedTuple):
    kind: str
    style: str
    module: float
    centre: tuple[float, float]


@cache
def board(seed: int) -> Picture:
    """A panel of four crowded boards that fills the frame."""
    rng = np.random.default_rng(seed)
    unit = smt.build(smt.make_product(rng, 100, 75, 400), rng, [])
    picture = smt.render(unit, 20, smt.Light.random(rng)).picture
    return np.tile(cv2.resize(picture, (_WIDTH // 2, _HEIGHT // 2)), (2, 2, 1))


def frame(ground: Picture, seed: int, count: int) -> tuple[Picture, dict[str, Planted]]:
    """Half of the codes have 4 pixels a module, and the others up to 12. The frame is a JPEG."""
    rng, picture, planted = np.random.default_rng(seed), ground.copy(), {}
    for cell in rng.permutation(_COLUMNS * _ROWS)[:count]:
        kind, style = str(rng.choice(KINDS)), str(rng.choice(STYLES))
        style = "laser" if (kind, style) == ("Code128", "dotted") else style
        length, largest = (9, 5) if kind == "Code128" else (25, 12)
        text = "".join(rng.choice([*ascii_uppercase, *digits * 3], rng.integers(6, length)))
        module = 4.0 if rng.random() < 0.5 else float(4 * (largest / 4) ** rng.random())
        place = np.array(divmod(cell, _ROWS)) + rng.uniform(0.47, 0.53, 2)
        x, y = place * (_WIDTH / _COLUMNS, _HEIGHT / _ROWS)
        put_code(picture, text, (x, y), module, kind, style, rng.uniform(0, 360), rng)
        planted[text] = Planted(kind, style, module, (x, y))
    return decode_file(encode_picture(photograph(picture, rng))).picture, planted


def sections() -> dict[str, Callable[[], Iterator[Row]]]:
    return {"codes-simulated": simulated, "codes-none": without_codes, "codes-panels": panels}


def simulated(frames: int = 100, first_seed: int = 700_000) -> Iterator[Row]:
    cv2.setNumThreads(1)
    made, read, alone = Counter(), Counter(), Counter()
    wrong, seconds, seconds_alone = 0, [], []
    for seed in range(first_seed, first_seed + frames):
        picture, planted = frame(board(first_seed + seed % _BOARDS), seed, _COLUMNS * _ROWS)
        found = _timed(seconds, read_codes, picture)
        right = {
            it.text for it in found if it.text in planted and it.covers(planted[it.text].centre)
        }
        wrong += sum(it.text is not None and it.text not in right for it in found)
        for text, code in planted.items():
            groups = "all", code.kind, code.style, *["4 pixels a module"] * (code.module == 4)
            made.update(groups)
            read.update(groups * (text in right))
        if seed % 10 == 0:
            texts = {it.text for it in _timed(seconds_alone, zxingcpp.read_barcodes, picture)}
            alone.update(made=len(planted), read=len(texts & planted.keys()))
    for group in ("all", "4 pixels a module", *KINDS, *STYLES):
        share = f"{read[group] / made[group]:.2%} ({read[group]} of {made[group]})"
        yield Row(f"Read: {group}", share)
    yield Row("Read wrongly", str(wrong))
    yield Row("Processor time for a frame of 20 codes: median, most", _milliseconds(seconds))
    share = f"{alone['read'] / alone['made']:.0%} ({alone['read']} of {alone['made']})"
    yield Row("zxing-cpp alone, on every tenth frame", f"{share}; {_milliseconds(seconds_alone)}")


def without_codes() -> Iterator[Row]:
    """Real boards. What is read is listed, since a few do bear a code."""
    cv2.setNumThreads(1)
    folders = "boards-with-cad", "bare-and-populated", "circuit-board/test"
    files = sorted(file for name in folders for file in (SHARED_DATA / name).rglob("*.jpg"))
    seconds, unreadable = [], 0
    for file in files:
        for code in _timed(seconds, read_codes, read_picture(file)):
            unreadable += code.text is None
            if code.text is not None:
                yield Row(str(file.relative_to(SHARED_DATA)), f"{code.format} at {code.box}")
    yield Row(f"Places taken for an unreadable code, in {len(files)} photos", str(unreadable))
    yield Row("Processor time for a photo: median, most", _milliseconds(seconds))


class _Fitted(Inspector):
    """Stands in for a model, so that the time is the engine's. A part may be painted out."""

    name = "fitted"

    def inspect(self, samples):
        painted = ((each.image == _PAINT).all(2).mean() > 0.2 for each in samples)
        return [Report(outcome="fail" if each else "pass") for each in painted]


def panels() -> Iterator[Row]:
    """Ten regions and a Data Matrix on each board. Every other row is turned."""
    cv2.setNumThreads(1)
    rng = np.random.default_rng(800_000)
    product = smt.with_room_for_a_label(smt.make_product(rng, 24, 20, 30))
    tile = smt.render(smt.build(product, rng, []), 20, smt.Light.random(rng)).picture
    height, width = tile.shape[:2]
    boxes = [(width // 8 * (2 + n % 5), height // 4 * (2 + n // 5) - 30, 50, 50) for n in range(10)]
    layout = Layout(NamedFile("board", encode_picture(tile, ".png")), tuple(boxes))
    for columns, rows in ((2, 1), (3, 2), (4, 3), (6, 4), (8, 6)):
        count, tiles = columns * rows, []
        bad = {int(each) for each in rng.integers(1, count + 1, 3)} - {1}
        for number in range(1, count + 1):
            tiles.append(own := tile.copy())
            put_code(own, f"SN{number:06}", (width // 5, height // 4), 4, rng=rng)
            if number in bad:
                x, y, _, _ = boxes[number % len(boxes)]
                own[y + 10 : y + 40, x + 10 : x + 40] = _PAINT
        turned = [np.rot90(it, at // columns % 2 * 2) for at, it in enumerate(tiles)]
        lines = [np.hstack(turned[at : at + columns]) for at in range(0, count, columns)]
        picture = np.vstack(lines)
        shown, barcode = replace(layout, boards=count), Barcode(("",))
        steps = [
            Step(f"r{n}", "fitted", None, region=Region(f"r{n}", box, shown), barcode=barcode)
            for n, box in enumerate(boxes)
        ]
        pipeline = Pipeline(lambda _: _Fitted)
        for step in steps:
            pipeline.load(step)
        job = Job({"": Payload(picture.tobytes(), "rgb8", *picture.shape[1::-1])}, {})
        began = time.process_time()
        (answers,) = pipeline.run(steps, [job])
        took_s = time.process_time() - began
        tracemalloc.start()
        pipeline.run(steps, [job])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        boards = panel_of([each.report for each in answers])
        right = sum(
            (it.serial, it.outcome) == (f"SN{it.board:06}", "fail" if it.board in bad else "pass")
            for it in boards
        )
        costs = f"{1000 * took_s / count:.0f} ms and {peak / 1e6 / count:.1f} MB a board"
        yield Row(f"{count} boards: right in outcome and serial", f"{right}; {costs}")


def _timed(seconds: list[float], read: Callable[[Picture], list], picture: Picture) -> list:
    began = time.process_time()
    found = read(picture)
    seconds.append(time.process_time() - began)
    return found


def _milliseconds(seconds: list[float]) -> str:
    return f"{1000 * median(seconds):.0f} ms, {1000 * max(seconds):.0f} ms"
