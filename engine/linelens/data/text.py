"""The one way from a user's file to text."""

import codecs
from contextlib import suppress
from pathlib import Path

from linelens.base.errors import LinelensError

UNICODE = ("utf_16", "utf_16_le", "utf_16_be", "utf_32")
_WINDOWS = ("cp1252", "cp1250", "cp1251", "gb18030", "cp932", "cp949", "big5")


def decode_text(data: bytes, encodings: tuple[str, ...] = UNICODE + _WINDOWS) -> str:
    """Valid UTF-8 is UTF-8. Anything else is in the likeliest of `encodings`."""
    if 8 * data[:512].count(0) <= len(data[:512]):  # UTF-16 with no mark can be valid UTF-8 too.
        with suppress(UnicodeDecodeError):
            return codecs.decode(data, "utf-8-sig")
    from charset_normalizer import from_bytes

    if not (matches := from_bytes(data, steps=64, cp_isolation=list(encodings))):
        raise LinelensError("it is not text in an encoding that is known; save it as UTF-8")
    # The bytes of µF are also one Chinese character. Where both read as well, µF is meant.
    return str(min(matches, key=lambda it: (it.chaos, "cp1252" not in it.could_be_from_charset)))


def read_text(path: Path, encodings: tuple[str, ...] = UNICODE + _WINDOWS) -> str:
    data = read_bytes(path)
    try:
        return decode_text(data, encodings)
    except LinelensError as error:
        raise error.under(f"{path}: ") from None


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise LinelensError(f"cannot read {path}: {error.strerror}") from None
