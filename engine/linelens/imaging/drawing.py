"""Draws a verdict on its picture."""

import textwrap

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from linelens.imaging.pictures import Picture
from linelens_contracts import Outcome, Verdict

_COLOURS = {
    Outcome.PASS: (0, 130, 60),
    Outcome.FAIL: (200, 20, 20),
    Outcome.REVIEW: (190, 120, 0),
    Outcome.ERROR: (120, 40, 160),
    None: (0, 110, 200),
}
_LEAST_WIDTH = 480
_BANNER_WIDTH = 900
"""A banner may make a small picture's sheet so wide; beyond that, it takes more lines."""


def draw_verdict(picture: Picture, verdict: Verdict, view: str = "") -> Picture:
    """The picture with its findings' boxes, under a banner with the outcome."""
    zoom = -(-_LEAST_WIDTH // max(picture.shape[:2]))
    photo = Image.fromarray(picture).resize((picture.shape[1] * zoom, picture.shape[0] * zoom))
    size = max(14, photo.width // 50)
    font = ImageFont.load_default(size)
    pen = ImageDraw.Draw(photo)
    for board in verdict.boards:
        if board.box:
            x, y, width, height = (side * zoom for side in board.box)
            colour = _COLOURS[board.outcome if isinstance(board.outcome, Outcome) else None]
            pen.rectangle((x, y, x + width, y + height), outline=colour, width=max(1, size // 16))
            caption = " ".join(filter(None, (str(board.board), board.serial, board.outcome)))
            pen.text((x + 4, y + 2), caption, colour, font, stroke_width=1, stroke_fill="white")
    for finding in verdict.findings:
        if finding.box and finding.view in (None, view):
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
    room = max(photo.width, _BANNER_WIDTH) - size
    lines = textwrap.wrap(banner, max(int(len(banner) * room / font.getlength(banner) * 0.9), 1))
    width = max(photo.width, *(int(font.getlength(line)) + size for line in lines))
    leading = size * 5 // 4
    top = 2 * size + leading * (len(lines) - 1)
    sheet = Image.new("RGB", (width, photo.height + top), _COLOURS[verdict.outcome])
    sheet.paste(photo, (0, top))
    for row, line in enumerate(lines):
        place = size // 2, size + row * leading
        ImageDraw.Draw(sheet).text(place, line, "white", font, anchor="lm")
    return np.asarray(sheet)
