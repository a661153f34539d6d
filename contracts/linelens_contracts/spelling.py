"""Readers and controllers spell one serial, or one site, in many ways."""

import re
from unicodedata import normalize

# Blanks, control characters such as a scanner's STX and ETX, and marks of zero width.
_PADDING = r"[\s\x00-\x1f\x7f-\x9f\u200b-\u200f\u2060\ufeff]"
_CORE = re.compile(rf"{_PADDING}*+([^\x00]*[^{_PADDING[1:]})?")


def canonical(name: str | None) -> str:
    """The same for every spelling: in capitals, with no padding, and ended by its first NUL."""
    if not name:
        return ""
    if not (name.isascii() and name.isalnum()):
        found = _CORE.match(normalize("NFKC", name))
        name = (found and found[1]) or ""
    return name.upper()
