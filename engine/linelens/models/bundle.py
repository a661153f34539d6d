"""A model version: an immutable folder of artefacts, named by the hash of its manifest."""

from __future__ import annotations

import hashlib
import os
import stat
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from linelens.base.errors import LinelensError
from linelens.data.datasets import InputKind
from linelens.models.onnx import onnx_session as onnx_session
from linelens_contracts import Finding

if TYPE_CHECKING:
    import onnxruntime

MANIFEST = "manifest.json"
BUNDLE_FORMAT = 1


class Golden(BaseModel):
    """A sample that a loaded model must answer as it did when it was made."""

    views: dict[str, str] = Field(description='A file in the bundle for each view, or for "".')
    expect: dict[str, Any] = Field(default_factory=dict)
    findings: list[Finding] = Field(description="The first findings: label, text and confidence.")


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    format: int = BUNDLE_FORMAT
    inspector: str
    labels: list[str] = Field(default_factory=list)
    views: list[str] = Field(default_factory=list)
    input: InputKind | None = None
    preprocessing: dict[str, Any] = Field(default_factory=dict)
    thresholds: dict[str, Any] = Field(default_factory=dict)
    metrics: dict[str, Any] = Field(default_factory=dict)
    origin: dict[str, Any] = Field(default_factory=dict)
    golden: list[Golden] = Field(default_factory=list)
    files: dict[str, str] = Field(default_factory=dict, description="SHA-256 by relative path.")

    @field_validator("format")
    @classmethod
    def _known_format(cls, number: int) -> int:
        if number > BUNDLE_FORMAT:
            raise ValueError(f"{number} is from a newer linelens; upgrade to use this model")
        return number

    @field_validator("files")
    @classmethod
    def _inside_the_bundle(cls, files: dict[str, str]) -> dict[str, str]:
        for name in files:
            if name.startswith("/") or ".." in (path := PurePosixPath(name)).parts:
                raise ValueError(f"{name!r} lies outside the bundle")
            if not path.parts or path.parts[0] == MANIFEST or "\0" in name:
                raise ValueError(f"{name!r} cannot be a file in a bundle")
        return files


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest
    sha256: str

    @classmethod
    def open(cls, folder: Path) -> Bundle:
        try:
            raw = _read_inside(folder, MANIFEST)
            return cls(folder, Manifest.model_validate_json(raw), _sha256(raw))
        except OSError as error:
            raise LinelensError(f"cannot read {folder / MANIFEST}: {error.strerror}") from None
        except ValidationError as error:
            fault = error.errors()[0]
            key = ".".join(map(str, fault["loc"]))
            raise LinelensError(f"{folder / MANIFEST}: {key} {fault['msg']}") from None

    @classmethod
    def seal(cls, folder: Path, manifest: Manifest) -> Bundle:
        """Write `manifest` into `folder`, with the hash of every file that lies there."""
        paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
        names = (path.relative_to(folder).as_posix() for path in paths)
        files = {name: _sha256(_read_inside(folder, name)) for name in names if name != MANIFEST}
        sealed = manifest.model_copy(update={"files": files})
        (folder / MANIFEST).write_text(sealed.model_dump_json(indent=2) + "\n", encoding="utf-8")
        return cls.open(folder)

    def read(self, name: str) -> bytes:
        """An artefact's bytes, checked against the manifest."""
        if name not in self.manifest.files:
            raise LinelensError(f"the model has no file {name!r}")
        try:
            data = _read_inside(self.folder, name)
        except OSError as error:
            raise LinelensError(f"cannot read the model's {name}: {error.strerror}") from None
        if _sha256(data) != self.manifest.files[name]:
            raise LinelensError(f"the model's {name} is corrupt: it does not match its hash")
        return data

    def check(self) -> None:
        """Raises unless every file matches its hash."""
        for name in self.manifest.files:
            self.read(name)

    def session(self, name: str = "model.onnx") -> onnxruntime.InferenceSession:
        """Weights that are not inside the graph lie in the folder `<name>.data`."""
        folder = f"{name}.data/"
        files = (each for each in self.manifest.files if each.startswith(folder))
        return onnx_session(
            self.read(name), {it.removeprefix(folder): self.read(it) for it in files}
        )


def _read_inside(folder: Path, name: str) -> bytes:
    """Some installers make every file a link, so the manifest's real folder counts as inside."""
    path, manifest = (Path(os.path.realpath(folder / each)) for each in (name, MANIFEST))
    if not (path.is_relative_to(os.path.realpath(folder)) or path.is_relative_to(manifest.parent)):
        raise LinelensError(f"{folder / name} links outside the bundle; put a copy in its place")
    if not stat.S_ISREG(path.stat().st_mode):  # A pipe or a device would never end.
        raise LinelensError(f"{folder / name} is not a plain file")
    return path.read_bytes()


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
