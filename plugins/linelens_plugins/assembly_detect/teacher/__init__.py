"""Board programs in the console. A station imports this too, so the rest is loaded on use."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from linelens import sdk
from linelens.sdk import Bundle, Layout, LayoutEdit, Reading
from linelens_plugins.assembly_detect.settings import AssemblySettings
from linelens_plugins.assembly_detect.training.trainer import is_program


class BoardTeacher(sdk.Teacher):
    title = "A whole board"
    about = (
        "Names each part that is missing, wrong, reversed or misplaced. One good board is enough "
        "to start, and more mean fewer false calls. Check each first: its faults would be learnt."
    )
    inspection = "parts"
    folders: ClassVar[Mapping[str, str]] = {"good": "Good boards", "bare": "Empty boards"}
    files: ClassVar[Mapping[str, str]] = {
        "design": "KiCad board or placement file",
        "bom": "Bill of materials",
    }
    choices: ClassVar[Mapping[str, Sequence[str]]] = {
        "side": ("top", "bottom"),
        "unit": ("mm", "mil", "inch"),
        "boards": [str(count) for count in range(1, 65)],
    }

    def read(self, options: Mapping[str, Any]) -> Reading:
        from linelens_plugins.assembly_detect.teacher.reading import read_files

        return read_files(options)

    def layout(self, bundle: Bundle, settings: AssemblySettings) -> Layout | None:
        from linelens_plugins.assembly_detect.teacher.layout import layout_of

        return layout_of(bundle, settings) if is_program(bundle) else None

    def edit(self, bundle: Bundle, settings: dict[str, Any], edit: LayoutEdit) -> dict[str, Any]:
        from linelens_plugins.assembly_detect.teacher.editing import edited
        from linelens_plugins.assembly_detect.teacher.layout import taught

        if not is_program(bundle):
            return super().edit(bundle, settings, edit)
        return edited(taught(bundle)[0], settings, edit)

    def carried_over(self, old: Bundle, new: Bundle, settings: dict[str, Any]) -> dict[str, Any]:
        from linelens_plugins.assembly_detect.teacher.editing import carried_over
        from linelens_plugins.assembly_detect.teacher.layout import taught

        return carried_over(taught(old), taught(new), settings) if is_program(old) else settings
