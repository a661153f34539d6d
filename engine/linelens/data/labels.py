"""Finds a model's label from the way that a person or another system writes it."""

import re
from collections.abc import Sequence
from functools import lru_cache
from unicodedata import normalize


def find_label(written: str, labels: Sequence[str]) -> str | None:
    """Case does not count, and spaces, `-` and `_` are alike, unless two labels differ so."""
    if written in labels:
        return written
    alike = [label for label in labels if _folded(label) == _folded(written)]
    return alike[0] if len(alike) == 1 else None


@lru_cache(maxsize=4096)
def _folded(label: str) -> str:
    # Separators are not dropped altogether: 4-7k is not 47k.
    return re.sub(r"[\s_-]+", " ", normalize("NFKC", label).casefold()).strip()
