"""A step is one inspection, fully resolved: all that a worker needs in order to run it."""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import SecretBytes, SecretStr

from linelens.base.errors import LinelensError
from linelens.base.named_files import NamedFile, read_named_files
from linelens.base.validation import validate
from linelens.data.datasets import InputKind
from linelens.imaging.regions import Layout, Region
from linelens.inspection.barcodes import Barcode
from linelens.models.bundle import Bundle
from linelens.models.registry import Registry, StoredModel
from linelens.plugin.inspector import Inspector
from linelens_contracts import ModelRef

SHIPPED_VERSION = 0
ONLY_VIEW = ""
_FIRST_OF_SEVERAL = "picture"
_SAMPLES_A_SECOND, _SAMPLES_AT_ONCE = 100, 16


class Sampler:
    """Picks every frame of a slow line, and no more of a fast one than a worker can spare."""

    def __init__(self) -> None:
        self._next_at = 0.0

    def picks(self) -> bool:
        if (now := time.monotonic()) < self._next_at:
            return False
        earliest = now - _SAMPLES_AT_ONCE / _SAMPLES_A_SECOND
        self._next_at = max(self._next_at, earliest) + 1 / _SAMPLES_A_SECOND
        return True


@dataclass(frozen=True)
class Step:
    name: str
    inspector: str
    model: StoredModel | None
    views: tuple[str, ...] = (ONLY_VIEW,)
    settings: Mapping[str, Any] = field(default_factory=dict)
    expect: Mapping[str, Any] = field(default_factory=dict)
    identify: bool = False
    input: InputKind = "picture"
    files: Mapping[str, NamedFile] = field(default_factory=dict)
    region: Region | None = None
    sampler: Sampler | None = field(default=None, compare=False)
    """Of the frames whose looks are measured, so that drift shows."""
    problem: str | None = None
    """Why it may not decide, though it can be loaded."""
    secrets: frozenset[str] = frozenset()
    """The settings whose values no verdict may show."""
    barcode: Barcode | None = None
    """Its recipe's, and so the same in every step of a plan."""
    skip_marked: bool = False

    @property
    def public_settings(self) -> dict[str, Any]:
        return {key: "hidden" if key in self.secrets else it for key, it in self.settings.items()}

    @property
    def file_hashes(self) -> dict[str, str]:
        """Of the files that its expectation names, and of its region's reference picture."""
        files = dict(self.files)
        if self.region:
            files[self.region.layout.reference.name] = self.region.layout.reference
        return {name: file.sha256 for name, file in files.items()}

    @property
    def layouts(self) -> list[Layout]:
        """Those in which its boards must be located, for itself or for the code."""
        regions = self.region, self.barcode and self.barcode.region
        return [each.layout for each in regions if isinstance(each, Region)]

    @property
    def model_ref(self) -> ModelRef | None:
        return self.model.ref if self.model else None

    @cached_property
    def instance_key(self) -> str:
        """Steps that agree in this share one loaded inspector."""
        sha256 = self.model and self.model.ref.sha256
        return json.dumps([self.inspector, sha256, self.settings], sort_keys=True, default=str)


def find_model(
    inspector: type[Inspector[Any, Any]], reference: str | None, registry: Registry
) -> StoredModel | None:
    """The model that `reference` names, else the inspector's shipped one, if it has one."""
    if reference is not None:
        model = registry.find(reference)
        if model.inspector != inspector.name:
            raise LinelensError(
                f"{model.ref} is a model of {model.inspector}, not {inspector.name}"
            )
        return model
    return unregistered_model(inspector.shipped_model) if inspector.shipped_model else None


def unregistered_model(folder: Path) -> StoredModel:
    bundle = Bundle.open(folder)
    name = bundle.manifest.inspector
    return StoredModel(
        ModelRef(name=name, version=SHIPPED_VERSION, sha256=bundle.sha256), name, folder
    )


def make_step(
    name: str,
    inspector: type[Inspector[Any, Any]],
    model: StoredModel | None,
    *,
    settings: Mapping[str, Any] | None = None,
    expect: Mapping[str, Any] | None = None,
    identify: bool = False,
    view: str | None = None,
    folder: Path = Path(),
    read: Callable[[Path], NamedFile] = NamedFile.read,
) -> Step:
    """`folder` is where the names of files in `expect` start from."""
    checked = validate(inspector.Settings, settings or {}, "settings")
    manifest = model and model.manifest
    views = tuple((manifest and manifest.views) or inspector.views)
    if view and views:
        raise LinelensError(f"view: the model names its own views, {', '.join(views)}")
    if awaited := [each for each in inspector.awaited_views(checked) if each not in views]:
        views = (*(views or [view or _FIRST_OF_SEVERAL]), *awaited)
    return Step(
        name,
        inspector.name,
        model,
        views or (view or ONLY_VIEW,),
        settings or {},
        expect or {},
        identify,
        (manifest and manifest.input) or inspector.input,
        read_named_files(inspector.file_keys, expect or {}, folder, read),
        secrets=frozenset(key for key, it in checked if isinstance(it, SecretStr | SecretBytes)),
    )
