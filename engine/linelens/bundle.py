"""A model version: an immutable folder of artefacts, named by the hash of its manifest."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from linelens.errors import LinelensError
from linelens.inspector import InputKind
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
            if name.startswith("/") or ".." in PurePosixPath(name).parts:
                raise ValueError(f"{name!r} lies outside the bundle")
        return files


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest
    sha256: str

    @classmethod
    def open(cls, folder: Path) -> Bundle:
        try:
            raw = (folder / MANIFEST).read_bytes()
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
        files = {
            path.relative_to(folder).as_posix(): _sha256(path.read_bytes())
            for path in sorted(folder.rglob("*"))
            if path.is_file() and path != folder / MANIFEST
        }
        sealed = manifest.model_copy(update={"files": files})
        (folder / MANIFEST).write_text(sealed.model_dump_json(indent=2) + "\n", encoding="utf-8")
        return cls.open(folder)

    def read(self, name: str) -> bytes:
        """An artefact's bytes, checked against the manifest."""
        if name not in self.manifest.files:
            raise LinelensError(f"the model has no file {name!r}")
        try:
            data = (self.folder / name).read_bytes()
        except OSError as error:
            raise LinelensError(f"cannot read the model's {name}: {error.strerror}") from None
        if _sha256(data) != self.manifest.files[name]:
            raise LinelensError(f"the model's {name} is corrupt: it does not match its hash")
        return data

    def session(self, name: str = "model.onnx") -> onnxruntime.InferenceSession:
        return onnx_session(self.read(name))


def onnx_session(model: bytes) -> onnxruntime.InferenceSession:
    """A session on one thread: workers are the parallelism, and idle thread pools spin."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # Failures are raised as well as logged.
    try:
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class.
        raise LinelensError(f"not a usable ONNX model: {error}") from None


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
