"""Finds a dataset's patches, and the views that they have."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from linelens.sdk import Example, LinelensError, read_classes, suggest
from linelens.training.progress import say
from linelens_plugins.defect_verify.reference import REFERENCE

_FILE_TYPES = frozenset({"jpg", "jpeg", "png", "bmp", "tif", "tiff", "webp"})


def training_patches(dataset: Path, chosen: Sequence[str] | None) -> list[Example]:
    """Those that have every view. One missing file must not turn views into separate patches."""
    present = _usual_views(read_classes(dataset, "train"))
    views = {view.strip().casefold() for view in chosen or present}
    if unknown := views - set(present):
        hint = suggest(min(unknown), present)
        raise LinelensError(f"views: no files are named <id>.{min(unknown)}.jpg; {hint}")
    whole = []
    for example in read_patches(dataset, "train", sorted(views)):
        if missing := (views or {""}) - set(example.files):
            lacks = f"{min(missing)} view" if views else "picture beside it"
            say(f"Left out {min(example.files.values())}: it has no {lacks}")
        else:
            whole.append(replace(example, files={it: example.files[it] for it in views or [""]}))
    return whole


def read_patches(
    dataset: Path, split: Literal["train", "test"], views: Sequence[str]
) -> list[Example]:
    """With `views` and any reference: a model of one lighting takes no notice of the others."""
    if not views:
        return read_classes(dataset, split, ["", REFERENCE])
    wanted = {view.casefold() for view in (*views, REFERENCE)}
    others = [view for view in _usual_views(read_classes(dataset, split)) if view not in wanted]
    return [
        replace(each, files={view: file for view, file in each.files.items() if view not in others})
        for each in read_classes(dataset, split, [REFERENCE, *views, *others])
        if set(each.files) - set(others)
    ]


def _usual_views(files: Sequence[Example]) -> list[str]:
    """The suffixes that most patches have."""
    suffixes: dict[tuple[Path, str], set[str]] = defaultdict(set)
    for each in files:
        name, _, suffix = each.id.rpartition(".")
        suffixes[each.files[""].parent, name or suffix].update([suffix.casefold()] if name else [])
    ((usual, count),) = Counter(map(frozenset, suffixes.values())).most_common(1)
    if usual == {REFERENCE}:  # Beside a picture with no suffix, which cannot be a named view.
        return []
    # Suffixes may be part of the name, as in photo.jpg.png, rev1.2.jpg or open.1.jpg, open.2.jpg.
    numbers = all(map(str.isdigit, usual)) and not 1 < len(usual) < count
    return [] if numbers or usual <= _FILE_TYPES or count <= len(suffixes) / 2 else sorted(usual)
