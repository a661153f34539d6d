"""What may be handed in as a picture. Import it only for annotations: numpy is slow to load."""

import os
from typing import Any

from numpy.typing import NDArray

Image = bytes | str | os.PathLike[str] | NDArray[Any]
"""A file's bytes, its path, or pixels."""
