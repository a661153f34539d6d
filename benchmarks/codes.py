"""Reading codes: simulated ones on boards in 12-megapixel frames."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from statistics import median
from string import ascii_uppercase, digits
from typing import NamedTuple

import cv2
import numpy as np
import zxingcpp

from benchmarks.report import SHARED_DATA, Row
from linelens.imaging.pictures import decode_file
from linelens.sdk import Picture, encode_picture, read_codes, read_picture
from linelens_sim.scenes import smt
from linelens_sim.scenes.barcodes import KINDS, STYLES, put_code
from linelens_sim.scenes.optics import photograph

_WIDTH, _HEIGHT = 4000, 3000
_COLUMNS, _ROWS = 5, 4
_BOARDS = 4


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
    return {"codes-simulated": simulated, "codes-none": without_codes}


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


def _timed(seconds: list[float], read: Callable[[Picture], list], picture: Picture) -> list:
    began = time.process_time()
    found = read(picture)
    seconds.append(time.process_time() - began)
    return found


def _milliseconds(seconds: list[float]) -> str:
    return f"{1000 * median(seconds):.0f} ms, {1000 * max(seconds):.0f} ms"
