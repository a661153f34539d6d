"""Pascal VOC: an XML file for each picture."""

from pathlib import Path
from xml.etree import ElementTree

from linelens.sdk import LinelensError, read_text
from linelens_plugins.assembly_detect.annotations.layout import Layout
from linelens_plugins.assembly_detect.annotations.model import BoxSet, Mark, Marked, turned_box

_EDGES = ("xmin", "ymin", "xmax", "ymax")


def read_voc(layout: Layout) -> BoxSet:
    return BoxSet([_picture(*pair) for pair in layout.companions(layout.files(".xml")).items()])


def _picture(picture: Path, path: Path) -> Marked:
    try:
        root = ElementTree.fromstring(read_text(path).strip())
        if root.tag != "annotation":
            raise ValueError(f"it starts with <{root.tag}>")
        marks = [
            Mark(
                each.findtext("name", "").strip(),
                _box(each),
                ignored=each.findtext("difficult", "").strip().lower() in ("1", "true"),
            )
            for each in root.findall("object")
        ]
        width, height = (float(root.findtext(f"size/{key}") or 0) for key in ("width", "height"))
    except (ElementTree.ParseError, ValueError) as error:
        raise LinelensError(f"{path} is not a VOC file: {error}") from None
    return Marked(picture, marks, (width, height), path)


def _box(part: ElementTree.Element) -> tuple[float, ...]:
    """CVAT gives a turned box as it was before the turn."""
    turn = float(part.findtext("attributes/attribute[name='rotation']/value") or 0)
    return turned_box([float(part.findtext(f"bndbox/{edge}", "")) for edge in _EDGES], turn)
