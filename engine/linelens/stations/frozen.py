"""Notices a camera that sends the same picture for one board after another."""

import json
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

from linelens.journal.pending import PendingWrites
from linelens.plugin.inspector import Report, error_report
from linelens.stations.frames import AcceptedFrame
from linelens_contracts.spelling import canonical

FROZEN_CAMERA = "frozen-camera"
_TOO_MANY_BOARDS = 3
_MOST_CAMERAS = 256


class _Run(NamedTuple):
    digest: str
    serial: str
    boards: int


class FrozenCameras:
    """No sensor gives the same bytes twice. Each view of each sender is a camera."""

    def __init__(self, station: str, writes: PendingWrites) -> None:
        self._station = station
        self._writes = writes
        self._key = f"frozen/{station}"
        self._frozen = {
            camera: _Run(*run)
            for camera, run in json.loads(writes.recall(self._key) or "{}").items()
        }
        self._runs = dict(self._frozen)

    @property
    def problems(self) -> list[str]:
        return [f"{self._station}: {_summary(camera)}" for camera in self._frozen]

    def check(self, frame: AcceptedFrame) -> Report | None:
        header = frame.header
        serial = ""
        if frame.plan.check_frozen and not header.simulated:
            if header.serial or header.serials:
                serial = canonical(header.serial) or ",".join(map(canonical, header.serials))
            if not serial and frame.plan.reads_codes:  # A frozen picture repeats its code too.
                serial = header.id
        if not (serial or self._runs):
            return None
        report = None
        for view in sorted(frame.plan.views):
            camera = "/".join(filter(None, (header.sender, view)))
            if self._follow(camera, frame.views[view].data, serial):
                report = report or error_report(FROZEN_CAMERA, _summary(camera))
        return report

    def forget(self) -> None:
        self._runs = {}
        self._note_frozen()

    def _follow(self, camera: str, data: bytes | memoryview, serial: str) -> bool:
        """With no serial, a frame is never refused, but a fresh one still ends the run."""
        digest, run = xxh3_128_hexdigest(data), self._runs.pop(camera, None)
        if run is None or run.digest != digest:
            run = _Run(digest, serial, 1) if serial else None
        elif serial:
            run = _Run(digest, serial, run.boards + (serial != run.serial))
        if run:
            self._runs[camera] = run
        if len(self._runs) > _MOST_CAMERAS:
            del self._runs[next(iter(self._runs))]
        frozen = run is not None and run.boards >= _TOO_MANY_BOARDS
        if frozen != (camera in self._frozen):
            self._note_frozen()
        return frozen and bool(serial)

    def _note_frozen(self) -> None:
        frozen = {name: run for name, run in self._runs.items() if run.boards >= _TOO_MANY_BOARDS}
        if frozen or self._frozen:
            self._frozen = frozen
            self._writes.remember(self._key, json.dumps(frozen))


def _summary(camera: str) -> str:
    return (
        f"the camera{camera and f' {camera}'} has frozen: "
        f"{_TOO_MANY_BOARDS} or more boards in a row had the same picture, to the byte"
    )
