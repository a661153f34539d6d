"""Board programs on the other real boards: with designs, beside a bare one, and with wires."""

import csv
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks import assembly_tools as tools
from benchmarks import program_edits as edits
from benchmarks.program_tools import calls, dataset, inspector, passing, teach, told
from benchmarks.report import SHARED_DATA, Row
from linelens.sdk import Bundle, read_picture
from linelens_plugins.assembly_detect.program.model import Program

_CAD = SHARED_DATA / "boards-with-cad"
_UNITS = _CAD / "ulx3s-v3.0.3"
_PLANTED_TOGETHER, _MOST_PLANTED = 6, 18


def with_cad() -> Iterator[Row]:
    right, kinds, units = Counter(), Counter(), []
    for photo in sorted(_CAD.glob("*/*.jpg")):
        if (side := photo.stem.rstrip("2")) not in ("top", "bottom"):
            continue
        (design,) = [*photo.parent.glob("*.kicad_pcb")] or photo.parent.glob(f"*{side}*.csv")
        bundle = teach([photo], design=design, side=side)
        inspect, editor = inspector(bundle, waive="*"), edits.Editor(bundle, read_picture(photo))
        own = Counter()
        for kind in edits.KINDS:
            for parts in editor.spread(kind, _MOST_PLANTED, _PLANTED_TOGETHER):
                labels = {
                    it.ref: it.label for it in calls(inspect(editor.with_faults(parts, kind)))
                }
                own.update(all=len(parts), named=sum(part.ref in labels for part in parts))
                kinds.update({kind: len(parts)})
                right.update({kind: sum(labels.get(part.ref) == kind for part in parts)})
                right.update({f"{kind} ref": sum(part.ref in labels for part in parts)})
        false = len(calls(inspect(editor.with_faults([], "missing"))))
        unchecked = f"{len(bundle.manifest.metrics['unchecked'])} of {len(editor.parts)} unchecked"
        yield Row(
            f"{photo.parent.name}/{photo.name}",
            f"{own['named']} of {own['all']} named; {false} calls with no fault; {unchecked}",
        )
        if photo.parent == _UNITS:
            other = photo.with_stem(side if photo.stem != side else f"{side}2")
            called = {each.ref for each in calls(inspect(other))}
            units.append([part.ref in called for part in editor.parts if part.fitted])
    for kind, count in kinds.items():
        yield Row(
            f"{kind}: the part named; with its kind",
            f"{right[f'{kind} ref']}; {right[kind]} of {count}",
        )
    named = sum(right[f"{kind} ref"] for kind in kinds)
    yield Row("All planted faults: the part named", f"{named / kinds.total():.1%}")
    yield Row("Parts of the other ulx3s unit that are called", told(units))


def bare_and_populated() -> Iterator[Row]:
    folder = SHARED_DATA / "bare-and-populated"
    photos, passed, missing, extra = sorted(folder.glob("good/*")), [], [], []
    for first in photos[::3]:
        inspect = inspector(bundle := teach([first], design=folder / "pnp.csv"))
        others = [each for each in photos if each != first]
        passed.append(passing(map(inspect, others)))
        editor = edits.Editor(bundle, read_picture(others[0]))
        bare = edits.Editor(bundle, read_picture(folder / "bare" / "bare_1.jpg"))
        missing.append([])
        for part in (
            each for each in editor.parts if each.caught.keys() != {"extra"} or each.unchecked
        ):
            found = calls(inspect(editor.with_place_from(bare, part)))
            missing[-1].append((part.ref, "missing") in [(each.ref, each.label) for each in found])
        header = calls(inspect(folder / "extra-header" / "test1.jpg"))
        extra.append(["extra" in [each.label for each in header]])
    yield Row("The other good photos that pass", told(passed))
    yield Row("Parts, replaced by their bare pads, that are `missing`", told(missing))
    yield Row("The added header is `extra`", told(extra))


def smps() -> Iterator[Row]:
    folder = SHARED_DATA / "smps-parts"
    rows = [*csv.DictReader((folder / "boards.csv").read_text().splitlines())]
    complete = [folder / it["file"] for it in rows if "/train/" in it["file"] and not it["missing"]]
    inspects = [inspector(teach(complete[start::8])) for start in (0, 3, 6)]
    for title, whole in (("Boards with a missing part", False), ("Complete boards", True)):
        files = [
            folder / it["file"]
            for it in rows
            if "/test/" in it["file"] and whole != bool(it["missing"])
        ]
        yield Row(f"{title} that pass", told([passing(map(each, files)) for each in inspects]))


def speed() -> Iterator[Row]:
    board = _CAD / "ulx3s-v1.8"
    for side in ("top", "bottom"):
        photo = board / f"{side}.jpg"
        with TemporaryDirectory() as home:
            options = f"design={board / 'ulx3s.kicad_pcb'}", f"side={side}"
            model, seconds = tools.train(Path(home), dataset([photo]), *options)
            inspect = inspector(bundle := Bundle.open(model), waive="*")
            parts = len(Program.load(bundle).plan.parts)
            frame = edits.Editor(bundle, read_picture(photo)).with_faults([], "missing")
            ours, decoding = tools.milliseconds(
                lambda frame=frame, inspect=inspect: inspect(frame),
                lambda frame=frame: cv2.imdecode(np.frombuffer(frame, np.uint8), cv2.IMREAD_COLOR),
                rounds=7,
            )
        yield Row(f"{side}, {parts} parts: teaching", f"{seconds:.0f} s")
        yield Row(
            "From bytes to verdict; OpenCV's decoding",
            f"{ours:.0f} ms; {decoding:.0f} ms: {ours / decoding:.1f}×",
        )
