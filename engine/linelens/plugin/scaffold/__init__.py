"""Writes a new plugin package from `template/`, and for an adapter also `adapter_template/`."""

import re
from importlib.util import find_spec
from pathlib import Path
from string import Template

from linelens.base.errors import LinelensError
from linelens.plugin.discovery import Plugins
from linelens.plugin.hooks import SDK_VERSION
from linelens_contracts.topics import MAX_NAME_LENGTH

_TEMPLATE = Path(__file__).with_name("template")


def write_plugin(name: str, folder: Path, kind: str = "inspector") -> None:
    """Write into `folder` a package whose inspector or adapter is `name`."""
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
    if name in getattr(Plugins(), f"{kind}s"):
        raise LinelensError(f"an {kind} {name!r} is already installed; choose another name")
    if find_spec(module):
        raise LinelensError(f"a package {module} is already installed; choose another name")
    values = {
        "name": name,
        "module": module,
        "distribution": module.replace("_", "-"),
        "cls": "".join(word.capitalize() for word in [*words, kind]),
        "kind": kind,
        "sdk": SDK_VERSION,
    }
    roots = [_TEMPLATE, *[_TEMPLATE.with_name("adapter_template")] * (kind == "adapter")]
    templates = {it.relative_to(root).as_posix(): it for root in roots for it in root.rglob("*.in")}
    for place, template in templates.items():
        if "inspector" in place and kind != "inspector":
            continue
        path = folder / place.replace("package", module)
        path.parent.mkdir(parents=True, exist_ok=True)
        text = Template(template.read_text(encoding="utf-8")).substitute(values)
        path.with_suffix("").write_text(text, encoding="utf-8")
