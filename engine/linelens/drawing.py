"""Draws a verdict on its picture."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from linelens.pictures import Picture
from linelens_contracts import Outcome, Verdict

_COLOURS = {
    Outcome.PASS: (0, 130, 60),
    Outcome.FAIL: (200, 20, 20),
    Outcome.REVIEW: (190, 120, 0),
    Outcome.ERROR: (120, 40, 160),
    None: (0, 110, 200),
}
_LEAST_WIDTH = 480


def draw_verdict(picture: Picture, verdict: Verdict) -> Picture:
    """The picture with its findings' boxes, under a banner with the outcome."""
    zoom = -(-_LEAST_WIDTH // max(picture.shape[:2]))
    photo = Image.fromarray(picture).resize((picture.shape[1] * zoom, picture.shape[0] * zoom))
    size = max(14, photo.width // 50)
    font = ImageFont.load_default(size)
    pen = ImageDraw.Draw(photo)
    for finding in verdict.findings:
        if finding.box:
            x, y, width, height = (side * zoom for side in finding.box)
            colour = _COLOURS[finding.outcome]
            pen.rectangle((x, y, x + width, y + height), outline=colour, width=max(2, size // 8))
            caption = " ".join(filter(None, (finding.ref, finding.text or finding.label)))
            pen.text(
                (x, max(0, y - size - 4)),
                caption,
                colour,
                font,
                stroke_width=1,
                stroke_fill="white",
            )
    banner = f"{verdict.outcome.upper()}  {verdict.summary}"
    width = max(photo.width, int(font.getlength(banner)) + size)
    sheet = Image.new("RGB", (width, photo.height + 2 * size), _COLOURS[verdict.outcome])
    sheet.paste(photo, (0, 2 * size))
    ImageDraw.Draw(sheet).text((size // 2, size), banner, "white", font, anchor="lm")
    return np.asarray(sheet)
