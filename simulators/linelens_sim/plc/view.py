"""A camera that sees whatever a test has put before it."""

from collections.abc import Mapping
from pathlib import Path

from linelens.sdk import Camera, CameraSettings, Capture, LinelensError

_ONLY_VIEW = "picture"


def show_to_camera(folder: Path, files: bytes | Mapping[str, bytes]) -> None:
    """Write a picture's bytes as `picture`, or several as files named after their views."""
    folder.mkdir(parents=True, exist_ok=True)
    for view, data in ({"": files} if isinstance(files, bytes) else files).items():
        (draft := folder / ".next").write_bytes(data)
        draft.replace(folder / (view or _ONLY_VIEW))


class SimulatedCameraSettings(CameraSettings):
    file: Path
    """What it sees. The file is read afresh for each picture."""
    trigger: bool = True
    """Take a picture only for a trigger."""


class SimulatedCamera(Camera[SimulatedCameraSettings]):
    """A stand-in for a camera, which sees one picture file."""

    name = "simulated"
    Settings = SimulatedCameraSettings

    def take(self, after: float) -> Capture:
        try:
            return Capture(self.settings.file.read_bytes())
        except OSError as error:
            raise LinelensError(f"cannot read {self.settings.file}: {error.strerror}") from None
