"""A report is one HTML file, with its styles and pictures in it, and no script."""

import json
from base64 import b64encode
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, tzinfo
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING

from linelens.inspection.jobs import Payload
from linelens.journal.reviews import call_indexes
from linelens.reports.agreement import percent
from linelens_contracts import Verdict

if TYPE_CHECKING:
    from jinja2 import Environment

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"
_LONGEST_SIDE = 720
_RED = 230, 0, 0

Box = tuple[int, int, int, int]


def render(template: str, zone: tzinfo | None = None, **values: object) -> str:
    def when(moment: datetime) -> str:
        return f"{moment.astimezone(zone):%Y-%m-%d %H:%M:%S %Z}"

    return (
        _environment()
        .get_template(f"{template}.html")
        .render(when=when, now=datetime.now(UTC), version=version("linelens"), **values)
        .encode(errors="replace")
        .decode()
    )


def inline_pictures(
    views: Mapping[str, Payload], scales: Mapping[str, float], verdicts: Iterable[Verdict]
) -> list[str]:
    """With the calls marked, if there is only one view: a box does not say which it is on."""
    calls = [it.findings[n].box for it in verdicts for n in call_indexes(it)]
    boxes = [*filter(None, calls)] if len(views) == 1 else []
    drawn = (_inline(payload, boxes, scales.get(view, 1)) for view, payload in views.items())
    return [*filter(None, drawn)]


def _inline(payload: Payload, boxes: Iterable[Box], scale: float) -> str | None:
    """`boxes` are in the frame's pixels, of which `scale` make one of the payload's."""
    import cv2
    import numpy as np

    from linelens.imaging.pictures import Undecodable, encode_picture

    try:
        found = payload.decoded(_LONGEST_SIDE // 2)
    except Undecodable:
        return None
    height, width = found.picture.shape[:2]
    shrink = min(1, _LONGEST_SIDE / max(height, width))
    size = max(1, round(width * shrink)), max(1, round(height * shrink))
    picture = np.array(cv2.resize(found.picture, size, interpolation=cv2.INTER_AREA), np.uint8)
    for box in boxes:
        x, y, wide, high = (round(it * shrink / (scale * found.scale)) for it in box)
        cv2.rectangle(picture, (x - 2, y - 2), (x + wide + 2, y + high + 2), _RED, 2)
    return f"data:image/jpeg;base64,{b64encode(encode_picture(picture)).decode()}"


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: "" if value is None else value,
    )
    environment.globals["policy"] = POLICY
    environment.filters["percent"] = percent
    environment.filters["keys"] = lambda table: ", ".join(
        f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in (table or {}).items()
    )
    return environment
