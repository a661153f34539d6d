"""Tells whether a file has been written to its end.

Decoding cannot tell alone. Windows, and so most machines that save to a share, first gives a file
its full size, in zeros, and a BMP, TIFF or WebP in that state decodes without a fault.
"""

import fcntl
import os
import signal
from enum import Enum, auto
from pathlib import Path
from typing import BinaryIO

from linelens.sdk import Undecodable, decode_file

# Other kinds of file system may be written from other machines, which this one does not notice.
_LOCAL = {
    "ext2",
    "ext3",
    "ext4",
    "xfs",
    "btrfs",
    "zfs",
    "f2fs",
    "tmpfs",
    "overlay",
    "vfat",
    "exfat",
}
_ENDINGS = {b"\xff\xd8\xff": b"\xff\xd9", b"\x89PN": b"IEND\xaeB`\x82"}
_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".npy")
_UNCOMPRESSED = (".bmp", ".tif", ".tiff", ".npy")
# So many zeros at the end are not a format's own, or a dark corner.
_ZEROS, _ZEROS_UNCOMPRESSED = 64, 4096


class Flaw(Enum):
    UNDECODABLE = auto()
    ENDS_IN_ZEROS = auto()


def is_local(folder: Path) -> bool:
    try:
        mounts = [line.split() for line in Path("/proc/mounts").read_bytes().splitlines()]
    except OSError:
        return False
    kinds = {
        Path(os.fsdecode(each[1].replace(rb"\040", b" "))): each[2].decode() for each in mounts
    }
    return next((kinds[it] for it in (folder, *folder.parents) if it in kinds), "") in _LOCAL


def has_a_writer(file: BinaryIO) -> bool | None:
    """On a local disk, a read lease is refused while one has it open. None: we may not ask."""
    try:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # The default signal would end us.
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        return True
    except OSError:
        return None
    return False


def is_sealed(file: BinaryIO, size: int) -> bool:
    """Whether it is a JPEG or PNG with its closing marker at the very end."""
    ending = _ENDINGS.get(os.pread(file.fileno(), 3, 0), b"")
    at = max(0, size - len(ending))
    return bool(ending) and os.pread(file.fileno(), len(ending), at) == ending


def may_have_holes(data: bytes) -> bool:
    """Whether it has a stretch of zeros, such as stands for what is yet to be written."""
    return data.endswith(bytes(_ZEROS)) or bytes(_ZEROS_UNCOMPRESSED) in data


def find_flaw(data: bytes, suffix: str, black_edges: bool) -> Flaw | None:
    if not data:
        return Flaw.UNDECODABLE
    if data[:3] not in _ENDINGS:
        uncompressed = suffix in _UNCOMPRESSED
        zeros = max(_ZEROS, min(_ZEROS_UNCOMPRESSED, len(data) // 8)) if uncompressed else _ZEROS
        if data.endswith(bytes(zeros)) and not (uncompressed and black_edges):
            return Flaw.ENDS_IN_ZEROS
    if suffix not in _TABLES:
        try:
            decode_file(data, enough_pixels=1)
        except Undecodable:
            return Flaw.UNDECODABLE
    return None
