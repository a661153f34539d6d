"""Further versions of a model, for trying a swap without training."""

import shutil
from pathlib import Path

from linelens.sdk import Bundle


def copy_as_new_version(bundle: Path, out: Path, note: str) -> Path:
    """The same weights under another hash, so that an engine has to load and prove them anew."""
    shutil.copytree(bundle, out)
    manifest = Bundle.open(out).manifest
    Bundle.seal(out, manifest.model_copy(update={"origin": manifest.origin | {"note": note}}))
    return out
