"""Reads a frame's header and view from a file's name."""

import os
import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from linelens.sdk import suggest

_TEXT, _NUMBER = r"[^/]+?", r"\d{1,9}"
_FIELDS = dict.fromkeys(("id", "serial", "view", "site", "recipe"), _TEXT)
_FIELDS |= dict.fromkeys(("sites", "attempt"), _NUMBER)
_TOKEN = re.compile(r"(\{[^{}]*\}|\*)")
_MAX_TEXT = 256


class Name(NamedTuple):
    frame: str
    """The same for all files of one frame."""
    view: str
    header: dict[str, str]
    views: frozenset[str]
    """Those that its frame needs."""
    identifies: bool
    """It tells its board from the next, as `top.jpg` does not."""


def check_pattern(pattern: str) -> str:
    fields = re.findall(r"\{([^{}]*)\}", pattern)
    for field in fields:
        if field not in _FIELDS:
            raise ValueError(f"unknown field {{{field}}}; {suggest(field, _FIELDS)}")
        if fields.count(field) > 1:
            raise ValueError(f"{{{field}}} stands in it twice")
    if re.search(r"[{}]", _TOKEN.sub("", pattern)):
        raise ValueError("a brace is not closed")
    if re.search(r"\.(jpe?g|png|bmp|tiff?|webp|csv|xlsx|npy)$", pattern, re.IGNORECASE):
        raise ValueError("leave out the file's extension")
    return pattern.replace("\\", "/")


def read_name(
    path: str, pattern: str | None, views_of: Callable[[str | None], frozenset[str]]
) -> Name | None:
    """None if `path`, which starts from the hot folder, does not fit."""
    whole = as_text(path).rpartition(".")[0]
    if pattern is None:
        pattern = "{serial}.{view}" if views_of(None) else "{serial}"
    name = "/".join(whole.split("/")[-1 - pattern.count("/") :])
    if (found := _compiled(pattern, frozenset()).fullmatch(name)) is None:
        return None
    view, stem = "", name
    if views := views_of(found.groupdict().get("recipe")):
        # Again with the views spelt out, so that a serial may hold the separator.
        if (found := _compiled(pattern, views).fullmatch(name)) is None:
            return None
        if "view" in found.re.groupindex:
            view = next(each for each in views if each.lower() == found["view"].lower())
            stem = _without(name, *found.span("view"))
        elif len(views) == 1:
            (view,) = views
    header = {"id": stem} | {
        key: value for key, value in found.groupdict().items() if key != "view"
    }
    folder = whole.removesuffix(name)
    frame = f"{folder}{sorted(header.items())}" if view and len(views) > 1 else path
    header = {key: value[-_MAX_TEXT:] for key, value in header.items()}
    return Name(frame, view, header, views, any(it in pattern for it in ("{id}", "{serial}", "*")))


def as_text(path: str) -> str:
    """Valid text, with accents spelt one way whichever system saved the file."""
    return normalize("NFC", os.fsencode(path).decode(errors="replace"))


def _without(name: str, start: int, end: int) -> str:
    """Less that span, and the separator that set it off."""
    if before := name[:start].rstrip("._-/ "):
        return before + name[end:]
    return name[end:].lstrip("._-/ ") or "frame"


@lru_cache(maxsize=64)
def _compiled(pattern: str, views: frozenset[str]) -> re.Pattern[str]:
    fields = dict(_FIELDS)
    if views:
        fields["view"] = "|".join(map(re.escape, sorted(views, key=len, reverse=True)))
    known = {f"{{{name}}}": f"(?P<{name}>{form})" for name, form in fields.items()}
    known["*"] = "[^/]*?"
    parts = (known.get(part) or re.escape(part) for part in _TOKEN.split(pattern))
    return re.compile("".join(parts), re.IGNORECASE)
