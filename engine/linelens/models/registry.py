"""Named models with numbered versions, of which one is active.

    registry/bundles/<sha256>/   immutable
    registry/models/<name>.json  the versions, and which were active in turn

Both appear by rename, after their content is on disk, so a reader never sees half of either.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError, field_validator

from linelens.base.commands import Refused
from linelens.base.errors import LinelensError, suggest
from linelens.base.files import sync_folder
from linelens.base.named_files import file_stamp
from linelens.models.bundle import MANIFEST, Bundle, Manifest
from linelens_contracts import ModelRef
from linelens_contracts.topics import check_name
from linelens_contracts.verdict import Timestamp

REGISTRY_FORMAT = 1

Action = Literal["promote", "rollback", "shadow", "end-shadow"]


@dataclass(frozen=True)
class StoredModel:
    """A model version, and where its bundle lies."""

    ref: ModelRef
    inspector: str
    folder: Path

    @cached_property
    def manifest(self) -> Manifest:
        return self.open().manifest

    def open(self) -> Bundle:
        bundle = Bundle.open(self.folder)
        if bundle.sha256 != self.ref.sha256:
            raise LinelensError(f"{self.ref} is corrupt: its manifest does not match its hash")
        return bundle


class Version(BaseModel):
    version: int
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    added_at: Timestamp
    by: str | None = None


class Change(BaseModel):
    action: Action
    version: int
    by: str | None
    at: Timestamp = Field(default_factory=lambda: datetime.now(UTC))
    despite: str | None = Field(default=None, description="The warning that was confirmed.")


class Record(BaseModel):
    format: int = REGISTRY_FORMAT
    name: str
    inspector: str
    versions: list[Version]
    promotions: list[int] = Field(min_length=1, description="Oldest first; the last is active.")
    shadow: int | None = Field(default=None, description="Sees live frames, and never decides.")
    changes: list[Change] = Field(default_factory=list, description="Oldest first.")

    @field_validator("format")
    @classmethod
    def _known_format(cls, number: int) -> int:
        if number > REGISTRY_FORMAT:
            raise ValueError(f"format {number} is from a newer linelens")
        return number

    @property
    def active(self) -> int:
        return self.promotions[-1]

    def require(self, active: int | None = None, before: int | None = None) -> None:
        """Raise unless it still is as whoever asks for a change has seen it."""
        if active not in (None, self.active) or before not in (None, *self.promotions[-2:-1]):
            raise Refused(
                "conflict", f"{self.name} was changed meanwhile: version {self.active} is active"
            )

    def changes_of(self, version: int) -> list[Change]:
        return [each for each in self.changes if each.version == version]


class Registry:
    def __init__(self, home: Path) -> None:
        self.home = home
        self._root = home / "registry"
        self._record_path = lru_cache(1024)(self._path_of)  # Stamps are taken many times a second.

    def names(self) -> list[str]:
        return sorted(path.stem for path in (self._root / "models").glob("*.json"))

    def record(self, name: str) -> Record:
        path = self._record_path(name)
        try:
            return Record.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            hint = suggest(name, self.names())
            raise LinelensError(f"no model {name!r} in {self._root}; {hint}") from None
        except OSError as error:
            raise LinelensError(f"cannot read {path}: {error.strerror}") from None
        except ValidationError as error:
            raise LinelensError(f"cannot use {path}: {error.errors()[0]['msg']}") from None

    def find(self, reference: str) -> StoredModel:
        """`NAME` for the active version, or `NAME@VERSION`."""
        name, pinned, number = reference.partition("@")
        record = self.record(name)
        versions = {str(each.version): each for each in record.versions}
        wanted = number if pinned else str(record.active)
        if wanted not in versions:
            raise LinelensError(f"{name} has no version {wanted!r}; it has {', '.join(versions)}")
        return self.stored(record, versions[wanted])

    def stored(self, record: Record, version: Version) -> StoredModel:
        ref = ModelRef(name=record.name, version=version.version, sha256=version.sha256)
        return StoredModel(ref, record.inspector, self._root / "bundles" / ref.sha256)

    def stamp(self, reference: str) -> object:
        """A value that changes with every write to the model."""
        try:
            return file_stamp(self._record_path(reference.partition("@")[0]))
        except LinelensError:
            return None

    def previous(self, name: str) -> StoredModel:
        """The version that `rollback` would make active."""
        return self.find(f"{name}@{_before_active(self.record(name))}")

    def check_accepts(self, name: str, inspector: str) -> None:
        """Raise unless a model of `inspector` may be added under `name`."""
        if self._record_path(name).exists() and (owner := self.record(name).inspector) != inspector:
            raise LinelensError(f"{name} is a model of {owner}, not of {inspector}")

    def add(self, name: str, bundle: Bundle, by: str | None = None) -> StoredModel:
        """Store the next version of `name`. Only a first version becomes active by itself."""
        inspector = bundle.manifest.inspector
        with self._writing():
            self.check_accepts(name, inspector)
            self._store(bundle)
            if self._record_path(name).exists():
                record = self.record(name)
            else:
                record = Record(name=name, inspector=inspector, versions=[], promotions=[1])
            number = max((each.version for each in record.versions), default=0) + 1
            added = Version(version=number, sha256=bundle.sha256, added_at=datetime.now(UTC), by=by)
            record.versions.append(added)
            self._save(record)
        return self.find(f"{name}@{number}")

    def promote(
        self,
        model: ModelRef,
        by: str | None = None,
        despite: str | None = None,
        active: int | None = None,
    ) -> None:
        # Saved even if it was active: an engine that refused it tries again.
        with self._editing(model.name) as record:
            record.require(active)
            if record.active != model.version:
                record.promotions.append(model.version)
                change = Change(action="promote", version=model.version, by=by, despite=despite)
                record.changes.append(change)

    def rollback(
        self, name: str, by: str | None = None, active: int | None = None, to: int | None = None
    ) -> int:
        """Undo the last promotion, and return the version that is then active."""
        with self._editing(name) as record:
            record.require(active, to)
            record.changes.append(Change(action="rollback", version=_before_active(record), by=by))
            record.promotions.pop()
        return record.active

    def shadow(self, model: ModelRef, by: str | None = None) -> None:
        """Have a version see the active one's frames, in place of any that did so before."""
        with self._editing(model.name) as record:
            if record.active == model.version:
                raise LinelensError(f"{model} is the active version; name another to shadow it")
            record.shadow = model.version
            record.changes.append(Change(action="shadow", version=model.version, by=by))

    def end_shadow(self, name: str, by: str | None = None, version: int | None = None) -> None:
        with self._editing(name) as record:
            if record.shadow is None:
                raise LinelensError(f"{name} has no shadow")
            if version not in (None, record.shadow):
                raise LinelensError(f"{name}@{record.shadow} is the shadow now")
            record.changes.append(Change(action="end-shadow", version=record.shadow, by=by))
            record.shadow = None

    @contextmanager
    def _editing(self, name: str) -> Iterator[Record]:
        with self._writing():
            yield (record := self.record(name))
            if record.shadow == record.active:
                record.shadow = None
            self._save(record)

    def _path_of(self, name: str) -> Path:
        try:
            return self._root / "models" / f"{check_name(name)}.json"
        except ValueError as error:
            raise LinelensError(str(error)) from None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        from filelock import FileLock

        try:
            for part in ("bundles", "models"):
                (self._root / part).mkdir(parents=True, exist_ok=True)
            with FileLock(self._root / "write.lock"):
                for leftover in self._root.glob("staging-*"):  # From a writer that was killed.
                    shutil.rmtree(leftover)
                yield
        except OSError as error:
            raise LinelensError(f"cannot write to {self._root}: {error.strerror}") from None

    def _store(self, bundle: Bundle) -> None:
        files = {name: bundle.read(name) for name in bundle.manifest.files}
        files[MANIFEST] = (bundle.folder / MANIFEST).read_bytes()
        # File by file, even if the bundle is there: adding it again mends a corrupt copy.
        for name, data in files.items():
            self._write(self._root / "bundles" / bundle.sha256 / name, data)
        sync_folder(self._root / "bundles")

    def _save(self, record: Record) -> None:
        self._write(self._record_path(record.name), record.model_dump_json(indent=2).encode())

    def _write(self, target: Path, data: bytes) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="staging-", dir=self._root) as staging:
            staged = Path(staging, "file")
            with staged.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            staged.replace(target)
        sync_folder(target.parent)


def _before_active(record: Record) -> int:
    if len(record.promotions) < 2:
        raise LinelensError(f"{record.name} has no earlier active version to go back to")
    return record.promotions[-2]
