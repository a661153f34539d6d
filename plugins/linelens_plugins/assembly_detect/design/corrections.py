"""What the user knows better than the design file."""

from collections.abc import Mapping
from dataclasses import replace

from linelens.sdk import LinelensError, suggest
from linelens_plugins.assembly_detect.design.model import Design, Part
from linelens_plugins.assembly_detect.training.options import Correction


def corrected(design: Design, corrections: Mapping[str, Correction]) -> Design:
    refs = {part.ref.casefold(): part.ref for part in design.parts + design.other_side}
    for ref in corrections:
        if ref.casefold() not in refs:
            hint = suggest(ref, refs.values())
            raise LinelensError(f"corrections: the design has no part {ref!r}; {hint}")
    changes = {ref.casefold(): it.model_dump(exclude_none=True) for ref, it in corrections.items()}

    def changed(part: Part) -> Part:
        change = changes.get(part.ref.casefold(), {})
        same_value = change.get("value", part.value) == part.value
        return replace(part, alternates=part.alternates if same_value else (), **change)

    return replace(design, parts=tuple(map(changed, design.parts)))
