"""Nodes share no disk with the engine, so each keeps the bundles that it was sent, by hash."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from linelens.base.errors import LinelensError
from linelens.base.home import home_folder
from linelens.models.bundle import MANIFEST, Bundle


def pack(bundle: Bundle) -> dict[str, bytes]:
    """Raises `LinelensError` if the bundle is not whole."""
    files = {name: bundle.read(name) for name in bundle.manifest.files}
    return files | {MANIFEST: (bundle.folder / MANIFEST).read_bytes()}


def find(sha256: str) -> Path | None:
    """Only a copy that is whole, so that a damaged one is sent again."""
    try:
        pack(bundle := Bundle.open(_folder(sha256)))
    except LinelensError:
        return None
    return bundle.folder if bundle.sha256 == sha256 else None


def keep(sha256: str, files: Mapping[str, bytes]) -> Path:
    """Each file appears by rename: another worker on this node may be reading it."""
    folder = _folder(sha256)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (staged := Path(staging, "file")).write_bytes(data)
            staged.replace(folder / name)
    return folder


def _folder(sha256: str) -> Path:
    return home_folder() / "received-bundles" / sha256
