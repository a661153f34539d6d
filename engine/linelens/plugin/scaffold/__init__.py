"""Writes a new plugin package from `template/`."""

import re
from importlib.util import find_spec
from pathlib import Path
from string import Template

from linelens.base.errors import LinelensError
from linelens.plugin.discovery import Plugins
from linelens.plugin.hooks import SDK_VERSION
from linelens_contracts.topics import MAX_NAME_LENGTH

_TEMPLATE = Path(__file__).with_name("template")


def write_plugin(name: str, folder: Path) -> None:
    """Write into `folder` a package whose inspector is `name`."""
    if not re.fullmatch(r"[A-Za-z]([-_]?[A-Za-z0-9])*", name) or len(name) > MAX_NAME_LENGTH:
        raise LinelensError(
            f"{name!r} is not a usable name: start with a letter, and use up to {MAX_NAME_LENGTH} "
            "letters and digits, with '-' between words, as in glue-dot"
        )
    words = re.split("[-_]", name.lower())
    # With the prefix, a plugin named `json` or `numpy` replaces nothing.
    module = "_".join(["linelens", *words])
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise LinelensError(f"{folder} is already there; choose another name, or move it away")
    if name in Plugins().inspectors:
        raise LinelensError(f"an inspector {name!r} is already installed; choose another name")
    if find_spec(module):
        raise LinelensError(f"a package {module} is already installed; choose another name")
    values = {
        "name": name,
        "module": module,
        "distribution": module.replace("_", "-"),
        "cls": "".join(word.capitalize() for word in [*words, "inspector"]),
        "sdk": SDK_VERSION,
    }
    for template in _TEMPLATE.rglob("*.in"):
        path = folder / template.relative_to(_TEMPLATE).as_posix().replace("package", module)
        path.parent.mkdir(parents=True, exist_ok=True)
        text = Template(template.read_text(encoding="utf-8")).substitute(values)
        path.with_suffix("").write_text(text, encoding="utf-8")
