"""Where the registry and the journal live."""

import os
from pathlib import Path

from platformdirs import user_data_path

RESTORING = ".restore"
"""A backup that is checked and decided on, and has yet to be moved into place."""


def home_folder() -> Path:
    chosen = os.environ.get("LINELENS_HOME")
    return Path(chosen).expanduser().absolute() if chosen else user_data_path("linelens")
