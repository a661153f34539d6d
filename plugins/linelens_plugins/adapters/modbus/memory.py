"""What a station's registers must not forget when the adapter or the engine restarts."""

import os
import struct
from contextlib import suppress
from pathlib import Path

from linelens.sdk import Line

_HEAD = struct.Struct("<3H2x")
_SLOT_BYTES = 8


class TriggerMemory:
    """A file with a slot for each trigger number. Writing it takes microseconds, and no sync.

    Slot 0 has the last numbers that the PLC gave. Any other has the random end of the id of that
    trigger's latest frame.
    """

    def __init__(self, line: Line, station: str) -> None:
        self._name = line.name
        self._file = os.open(
            Path(line.folder, f"{station}.triggers"), os.O_RDWR | os.O_CREAT, 0o600
        )
        self._unsynced = False

    @property
    def numbers(self) -> tuple[int, ...]:
        """The trigger register, the recipe register, and the last trigger taken."""
        return _HEAD.unpack(self._read(0))

    def note_numbers(self, trigger: int, recipe: int, last: int) -> None:
        self._write(0, _HEAD.pack(trigger, recipe, last))

    def frame(self, number: int) -> str:
        end = self._read(number) if number else b""
        return f"{self._name}-{number}-{end.hex()}" if any(end) else ""

    def note_frame(self, number: int, frame: str) -> None:
        self._write(number, bytes.fromhex(frame.rpartition("-")[2]).ljust(_SLOT_BYTES, b"\0"))

    def sync(self) -> None:
        """From another thread, since it waits for the disk."""
        if self._unsynced:
            self._unsynced = False
            with suppress(OSError):  # Closed meanwhile.
                os.fsync(self._file)

    def close(self) -> None:
        os.close(self._file)
        self._file = -1

    def _read(self, slot: int) -> bytes:
        return os.pread(self._file, _SLOT_BYTES, slot * _SLOT_BYTES).ljust(_SLOT_BYTES, b"\0")

    def _write(self, slot: int, value: bytes) -> None:
        self._unsynced = True
        with suppress(OSError):  # Only a slot that was never written can meet a full disk.
            os.pwrite(self._file, value, slot * _SLOT_BYTES)
