"""Pascal VOC: an XML file for each picture."""

from pathlib import Path
from xml.etree import ElementTree

from linelens.sdk import LinelensError, read_text
from linelens_plugins.assembly_detect.annotations.layout import Layout
from linelens_plugins.assembly_detect.annotations.model import BoxSet, Mark, Marked

_EDGES = ("xmin", "ymin", "xmax", "ymax")


def read_voc(layout: Layout) -> BoxSet:
    return BoxSet([_picture(*pair) for pair in layout.companions(".xml").items()])


def _picture(picture: Path, path: Path) -> Marked:
    try:
        root = ElementTree.fromstring(read_text(path).strip())
        marks = [
            Mark(
                each.findtext("name", "").strip(),
                tuple(float(each.findtext(f"bndbox/{edge}", "")) for edge in _EDGES),
                ignored=each.findtext("difficult", "").strip() == "1",
            )
            for each in root.findall("object")
        ]
        width, height = (float(root.findtext(f"size/{key}") or 0) for key in ("width", "height"))
    except (ElementTree.ParseError, ValueError) as error:
        raise LinelensError(f"{path} is not a VOC file: {error}") from None
    return Marked(picture, marks, (width, height), path)
