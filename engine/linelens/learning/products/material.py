"""All that one inspector is taught from, for one product.

material.json   which files count, and as what; each change is one rename of it
files/          the pictures and designs, as they were uploaded
teaching/       how the latest teaching went
"""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from linelens.base.errors import LinelensError
from linelens.base.files import write_atomically
from linelens.data.datasets import PICTURE_SUFFIXES
from linelens.data.labels import find_label
from linelens.plugin.teacher import Landmark
from linelens_contracts.topics import Name

MOST_PHOTOS, MOST_FOLDERS = 2000, 100


class Upload(BaseModel):
    file: str
    """In `files/`."""
    name: str
    """As its owner knows it."""
    sha256: str
    summary: str = ""


class Material(BaseModel):
    inspector: str
    photos: dict[Name, list[Upload]] = {}
    files: dict[str, Upload] = {}
    choices: dict[str, str] = {}
    landmarks: list[Landmark] = []
    anchors: dict[str, tuple[float, float]] = {}
    """On the first photo."""
    corrections: dict[str, dict[str, str | bool]] = {}

    @property
    def uploads(self) -> list[Upload]:
        return [*(it for some in self.photos.values() for it in some), *self.files.values()]

    @property
    def first_photo(self) -> Upload | None:
        return next(iter(next(iter(self.photos.values()), [])), None)

    @property
    def fingerprint(self) -> str:
        """It changes with whatever would change the model."""
        photos = [(key, it.sha256) for key, some in self.photos.items() for it in some]
        files = sorted((key, it.sha256) for key, it in self.files.items())
        rest = self.model_dump_json(include={"choices", "anchors", "corrections"})
        return hashlib.sha256(repr((photos, files, rest)).encode()).hexdigest()

    def folder(self, name: str) -> list[Upload]:
        """It is made if need be, unless one is spelt nearly so."""
        name = find_label(name, [*self.photos]) or name
        if name not in self.photos and len(self.photos) >= MOST_FOLDERS:
            raise LinelensError(f"a classifier takes {MOST_FOLDERS} classes at most")
        return self.photos.setdefault(name, [])

    def add_photo(self, folder: str, photo: Upload) -> None:
        for name, some in self.photos.items():
            if any(each.sha256 == photo.sha256 for each in some):
                raise LinelensError(f"{photo.name}: this very picture is in {name!r} already")
        if sum(map(len, self.photos.values())) >= MOST_PHOTOS:
            raise LinelensError(f"a product takes {MOST_PHOTOS:,} pictures at most")
        self.folder(folder).append(photo)

    def link(self, files: Path, into: Path) -> dict[str, Any]:
        """Lay it out as a dataset. Returns the options of `train`, with paths from `into`."""

        def linked(upload: Upload, place: Path) -> str:
            (into / place).parent.mkdir(parents=True, exist_ok=True)
            (into / place).symlink_to(files / upload.file)
            return os.fspath(place)

        for folder, some in self.photos.items():
            for number, photo in enumerate(some, 1):
                # A dot would mark a view. The suffix only gets it found: its bytes tell its format.
                name = Path(photo.name)
                suffix = name.suffix if name.suffix.lower() in PICTURE_SUFFIXES else ".png"
                stem = f"{number:0{len(str(len(some)))}}-{name.stem.replace('.', '-')}"
                linked(photo, Path("photos", "train", folder, stem + suffix))
        options = {key: linked(it, Path(key, it.name)) for key, it in self.files.items()}
        extras = self.model_dump(include={"anchors", "corrections"}, exclude_defaults=True)
        return options | self.choices | extras


@dataclass(frozen=True)
class Workbench:
    """The folder of one product's material. Only one thread at a time may change it."""

    folder: Path

    @property
    def product(self) -> str:
        return self.folder.parent.name

    @property
    def files(self) -> Path:
        return self.folder / "files"

    @property
    def exists(self) -> bool:
        return self._file.is_file()

    def read(self) -> Material:
        try:
            return Material.model_validate_json(self._file.read_bytes())
        except ValidationError:
            raise LinelensError(f"{self._file} is damaged") from None

    def save(self, material: Material) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self._file, material.model_dump_json().encode())

    def drop_unless_used(self, *files: str) -> None:
        for file in {*files} - {each.file for each in self.read().uploads}:
            (self.files / file).unlink(missing_ok=True)

    @property
    def _file(self) -> Path:
        return self.folder / "material.json"
