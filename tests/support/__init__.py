"""What the tests share."""

import sys
import zlib
from pathlib import Path

import numpy as np

from linelens.sdk import Bundle, Manifest, encode_picture
from linelens_sim.listener import eventually as eventually
from support.prerequisites import missing as missing
from support.prerequisites import needs as needs

ROOT = Path(__file__).parents[2]
PROBE_SITE = Path(__file__).parent / "site"
LINELENS = str(Path(sys.executable).parent / "linelens")


def png(level=100, size=8):
    return encode_picture(np.full((size, size, 3), level, np.uint8), ".png")


def picture_of(header):
    """The same pixels for every board, in other bytes, as from a camera that has not frozen."""
    serial = header.get("serial") if isinstance(header, dict) else None
    if not serial:
        return png()
    note, plain = b"tEXtserial\0" + ascii(serial).encode(), png()
    chunk = (len(note) - 4).to_bytes(4) + note + zlib.crc32(note).to_bytes(4)
    return plain[:-12] + chunk + plain[-12:]


def probe_bundle(folder, label, **manifest):
    folder.mkdir(parents=True)
    (folder / "label.txt").write_text(label)
    return Bundle.seal(folder, Manifest(**{"inspector": "probe"} | manifest))
