"""Golden samples: pictures that travel in a bundle, with the answers that it must give."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from linelens.imaging.pictures import Picture, encode_picture
from linelens.models.bundle import Golden
from linelens_contracts import Finding

GOLDEN_SAMPLES = 3
"""Enough to show a fault, and few enough to check at every load."""


def write_golden(
    out: Path, samples: Sequence[tuple[Mapping[str, Picture], Sequence[Finding]]]
) -> list[Golden]:
    """Save each sample's views without loss, and return the entries for the manifest.

    Take the findings from the network as it was trained, not from its export: a fault in the
    export or in the inspector's preprocessing then shows when the bundle is loaded.
    """
    (out / "golden").mkdir(exist_ok=True)
    entries = []
    for number, (views, findings) in enumerate(samples, 1):
        names = {view: ".".join(filter(None, (f"golden/{number}", view, "png"))) for view in views}
        for view, name in names.items():
            (out / name).write_bytes(encode_picture(views[view], ".png"))
        entries.append(Golden(views=names, findings=list(findings)))
    return entries
