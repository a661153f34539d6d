"""Gathers the lines for training, from labels with or without the places of their lines."""

import io
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np

from linelens.sdk import Bundle, LabelledFile, Picture, Undecodable, read_picture
from linelens.training.progress import say, track
from linelens_plugins.char_ocr.alphabet import differences, fold
from linelens_plugins.char_ocr.evaluation import labelled_lines, pair_up
from linelens_plugins.char_ocr.geometry import to_grey
from linelens_plugins.char_ocr.reading import Reader
from linelens_plugins.char_ocr.training.dataset import Dataset, Strip, from_geometry

_REHEARSAL = "rehearsal.npz"
_REHEARSED_STRIPS = 900
_CHUNK = 500
_MOST_FRAMES = 40_000


def gather_placed(rows: Sequence[LabelledFile], frames_wanted: bool) -> Dataset:
    """Large sets are read on every core."""
    for row in rows:
        labelled_lines(row)
    starts = range(0, len(rows), _CHUNK)
    if len(starts) == 1:
        return from_geometry(rows, frames_wanted, 0)
    every = -(-len(rows) // _MOST_FRAMES)
    chunks = [rows[start : start + _CHUNK] for start in starts]
    wanted = [frames_wanted and index % every == 0 for index in range(len(chunks))]
    dataset = Dataset()
    with ProcessPoolExecutor(None, get_context("spawn"), cv2.setNumThreads, (0,)) as pool:
        for part in track(pool.map(from_geometry, chunks, wanted, starts), "Reading", len(chunks)):
            dataset.strips += part.strips
            dataset.frames += part.frames
    return dataset


def gather_unplaced(rows: Sequence[LabelledFile], reader: Reader) -> Dataset:
    """The starting model finds the lines. A label goes to the line, and the way up, that already
    reads most like it; one that is like none is left out, since it would teach a wrong shape.
    """
    dataset = Dataset()
    for row in track(rows, "Finding the labelled lines", len(rows)):
        texts = labelled_lines(row)
        try:
            picture = read_picture(row.file)
        except Undecodable as error:
            say(f"Left out {error}")
            continue
        strips: list[Strip] = []
        for found in _matches(picture, texts, reader):
            strips = max(strips, found, key=len)
            if len(strips) == len(texts):
                break
        dataset.strips += strips
        if missed := set(texts) - {strip.text for strip in strips}:
            say(f"{row.place}: found no line like {'|'.join(sorted(missed))}")
    return dataset


def _matches(picture: Picture, texts: Sequence[str], reader: Reader) -> Iterator[list[Strip]]:
    grey = to_grey(picture)
    for lines in islice(reader.finder.searches(picture), 3):
        ways = [way for line in lines for way in (line, line.turned())]
        sides = sorted((reader.side(grey, way) for way in ways), key=lambda side: -side.upright)
        read = [side.candidates[0].shapes for side in sides]
        yield [
            Strip.cut_from(grey, sides[place].line, text, None)
            for text, place in zip(texts, pair_up(texts, read), strict=True)
            if place is not None
            and len(differences(fold(text), read[place])) <= 0.67 * len(fold(text))
        ]


def save_rehearsal(strips: Sequence[Strip], out: Path, rng: np.random.Generator) -> None:
    """Some lines go with the model. Fine-tuning on a few codes would otherwise teach it to see
    those codes everywhere, and so to pass wrong parts.
    """
    kept = [strips[index] for index in rng.permutation(len(strips))[:_REHEARSED_STRIPS]]
    jpegs = [cv2.imencode(".jpg", each.pixels, (cv2.IMWRITE_JPEG_QUALITY, 75))[1] for each in kept]
    np.savez_compressed(
        out / _REHEARSAL,
        jpegs=np.concatenate(jpegs),
        ends=np.cumsum([len(each) for each in jpegs]),
        texts=[each.text for each in kept],
        aspects=[each.aspect for each in kept],
        underlined=[-1 if each.underlined is None else each.underlined for each in kept],
    )


def load_rehearsal(bundle: Bundle) -> list[Strip]:
    saved = np.load(io.BytesIO(bundle.read(_REHEARSAL)))
    jpegs = np.split(saved["jpegs"], saved["ends"][:-1])
    pictures = (np.asarray(cv2.imdecode(each, cv2.IMREAD_GRAYSCALE), np.uint8) for each in jpegs)
    bars = (None if each < 0 else bool(each) for each in saved["underlined"])
    return list(map(Strip, pictures, saved["texts"].tolist(), saved["aspects"].tolist(), bars))
