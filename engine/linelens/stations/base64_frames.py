"""Gateways that carry only text send a picture as base64. Its error should say so."""

import re

from linelens.plugin.inspector import Report, error_report

# How a JPEG, PNG, BMP, TIFF or WebP file starts in base64. JSON may escape a stroke.
_STARTS = rb"\\?/9j\\?/|iVBORw0KGg|Qk[0-3]|SUkq|TU0A|UklGR"
_PICTURE = rb"(?:data:[\w/+.;=\\-]{1,60}base64,|(?:%b)[\w+/\\]{24})" % _STARTS
_AS_BYTES, _IN_JSON = re.compile(rb'\s*"?' + _PICTURE), re.compile(b'"' + _PICTURE)


def base64_refusal(header: bytes, data: bytes | memoryview, is_sound: bool) -> Report | None:
    """A header that `is_sound` and has bytes after it may hold what it likes."""
    if _AS_BYTES.match(data[:200]) or (not (is_sound and data) and _IN_JSON.search(header)):
        summary = "the picture is base64 text; send its own bytes, after the header's line"
        return error_report("undecodable", summary)
    return None
