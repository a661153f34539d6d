"""One code in a picture."""

from typing import NamedTuple

from linelens.imaging.regions import Box

Point = tuple[float, float]


class Code(NamedTuple):
    text: str | None
    """None if it is plainly a code, but cannot be read."""
    format: str
    """Such as `DataMatrix`, `QRCode` or `Code128`."""
    outline: tuple[Point, ...]
    """Its four corners, in the picture's pixels, without the quiet zone."""

    @property
    def centre(self) -> Point:
        xs, ys = zip(*self.outline, strict=True)
        return sum(xs) / len(xs), sum(ys) / len(ys)

    @property
    def box(self) -> Box:
        xs, ys = zip(*self.outline, strict=True)
        return round(min(xs)), round(min(ys)), round(max(xs) - min(xs)), round(max(ys) - min(ys))

    def lies_in(self, box: Box) -> bool:
        (x, y), (left, top, width, height) = self.centre, box
        return left <= x <= left + width and top <= y <= top + height
