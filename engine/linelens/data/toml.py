"""Reads the TOML and JSON files in which people write settings."""

import json
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from linelens.base.errors import LinelensError
from linelens.data.text import UNICODE, read_text

# What a web page or a word processor puts in place of a space or a quote.
_PASTED = re.compile(r"[\xa0\u200b\u2018\u2019\u201c\u201d]")
_UNKNOWN_ESCAPE = re.compile(r"Unescaped '\\'|Invalid hex value|Invalid \\(uXXXX )?escape")
# What the backslash makes of designs\top.csv or boards\new. No file is named so.
_ESCAPED_PATH = re.compile(r"[\b\f]|[\w:.][\t\n\r][\w .\\/-]*\.[A-Za-z_]\w{1,8}\Z")
_BACKSLASH = "in double quotes a backslash starts an escape, so write / or two backslashes"


def read_table(path: Path) -> dict[str, Any]:
    """A TOML file, or a JSON one if its name says so."""
    # Both formats are Unicode. A guess among code pages would garble a label in silence.
    return parse_table(read_text(path, UNICODE), path)


def parse_table(text: str, path: Path) -> dict[str, Any]:
    try:
        table = json.loads(text) if path.suffix.lower() == ".json" else tomllib.loads(text)
        if not isinstance(table, dict):
            raise ValueError("expected keys and values")
        for key, value in _texts(table, ""):
            if _ESCAPED_PATH.search(value) and json.dumps(value, ensure_ascii=False) in text:
                raise ValueError(f"{key} is read as {value!r}; {_BACKSLASH}")
    except (ValueError, RecursionError) as error:
        raise LinelensError(f"{path}: {error}{_hint(text, error)}") from None
    return table


def _hint(text: str, error: Exception) -> str:
    if _UNKNOWN_ESCAPE.match(str(error)):
        return f"; {_BACKSLASH}"
    pasted = _PASTED.search(text)
    return f"; note that it has a {unicodedata.name(pasted[0]).lower()}" if pasted else ""


def _texts(value: object, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for name, each in value.items():
            yield from _texts(each, f"{key}.{name}" if key else name)
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each, key)
