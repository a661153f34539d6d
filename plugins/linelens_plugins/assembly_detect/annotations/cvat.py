"""CVAT for images: one XML file with the shapes of all pictures."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from linelens.sdk import LinelensError, read_text
from linelens_plugins.assembly_detect.annotations.layout import Layout
from linelens_plugins.assembly_detect.annotations.model import (
    BoxSet,
    Mark,
    Marked,
    box_around,
    turned_box,
)


def read_cvat(layout: Layout) -> BoxSet:
    pictures: list[Marked] = []
    for path in layout.files(".xml"):
        if layout.index.with_stem(path.stem) or "<annotations>" not in (text := read_text(path)):
            continue
        try:
            pictures += _pictures(layout, path, ElementTree.fromstring(text.strip()))
        except (ElementTree.ParseError, ValueError, KeyError) as error:
            raise LinelensError(f"{path} is not a CVAT file: {error}") from None
    return BoxSet(pictures if any(each.marks for each in pictures) else [])


def _pictures(layout: Layout, path: Path, root: ElementTree.Element) -> Iterator[Marked]:
    if root.find("track") is not None:
        raise LinelensError(f"{path} holds the tracks of a video; export it as CVAT for images")
    unused = []
    for image in root.findall("image"):
        marks = []
        for shape in image:
            if box := _box(shape):
                marks.append(Mark(shape.attrib["label"].strip(), box))
            else:
                unused.append(f"{shape.tag} {shape.get('label')}")
        if file := layout.find(image.attrib["name"], path):
            size = float(image.get("width", 0)), float(image.get("height", 0))
            yield Marked(file, marks, size, path, {"subset": image.get("subset")})
    layout.tell(f"left out of {path.name}, since they enclose nothing", unused)


def _box(shape: ElementTree.Element) -> tuple[float, ...]:
    def numbers(*keys: str) -> list[float]:
        return [float(shape.attrib[key]) for key in keys]

    turn = float(shape.get("rotation", 0))
    match shape.tag:
        case "box":
            return turned_box(numbers("xtl", "ytl", "xbr", "ybr"), turn)
        case "ellipse":
            x, y, across, down = numbers("cx", "cy", "rx", "ry")
            box = (x - across, y - down, x + across, y + down)
            return box if across == down else turned_box(box, turn)
        case "mask":
            left, top, width, height = numbers("left", "top", "width", "height")
            return left, top, left + width, top + height
        case "polygon":
            return box_around(list(map(float, re.split("[;,]", shape.attrib["points"]))))
    return ()
