"""The products' workbenches, and every change to their material."""

import hashlib
import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from linelens.base.errors import LinelensError, suggest
from linelens.console.link import Denied
from linelens.console.setup.uploads import Uploads
from linelens.learning.products.material import Material, Upload, Workbench
from linelens.learning.products.teaching import Teachings
from linelens.plugin.discovery import Plugins
from linelens.plugin.teacher import Teacher

_HASH_IN_NAME = re.compile(r"-[0-9a-f]{10}(?=(\.[^.]*)?$)")


class Benches:
    """Its methods may wait, so call them on a thread."""

    def __init__(self, home: Path, uploads: Uploads, plugins: Plugins) -> None:
        self.teachings = Teachings(home)
        self.lock = threading.Lock()
        """Hold it to change a workbench, or to start or end its teaching."""
        self._uploads = uploads
        self._plugins = plugins

    @property
    def teachers(self) -> dict[str, Teacher]:
        return {name: it.teacher for name, it in self._plugins.inspectors.items() if it.teacher}

    def teacher(self, inspector: str) -> Teacher:
        if inspector not in (teachers := self.teachers):
            hint = suggest(inspector, teachers)
            raise Denied("not-found", f"{inspector!r} is not taught in the console; {hint}")
        return teachers[inspector]

    def all(self, station: str) -> list[Workbench]:
        benches = map(Workbench, sorted(self._uploads.folder(station).glob("products/*/*")))
        return [each for each in benches if each.exists]

    def at(self, station: str, product: str, inspector: str) -> Workbench:
        self.teacher(inspector)
        return Workbench(self._uploads.folder(station) / "products" / product / inspector)

    def create(self, bench: Workbench) -> None:
        inspector = bench.folder.name
        with self.lock:
            if not bench.exists:
                folders: dict[str, list[Upload]] = {
                    it: [] for it in self.teacher(inspector).folders
                }
                bench.save(Material(inspector=inspector, photos=folders))

    def remove(self, bench: Workbench) -> None:
        with self.lock:
            self._require_idle(bench)
            (bench.folder / "material.json").unlink()
            shutil.rmtree(bench.folder)

    @contextmanager
    def changing(self, bench: Workbench, *arrived: Upload) -> Iterator[Material]:
        """If the change is refused, the material stays as it was, and what `arrived` is gone."""
        with self.lock:
            before = bench.read()
            try:
                self._require_idle(bench)
                yield (material := before.model_copy(deep=True))
                self._settle(bench, before, material)
                bench.save(material)
            finally:
                bench.drop_unless_used(*(each.file for each in (*before.uploads, *arrived)))

    def uploaded(self, station: str, bench: Workbench, file: str) -> Upload:
        """Only the workbench's own files are taken, since it deletes those that it does not use."""
        path = self._uploads.find(station, file)
        if path.parent != bench.files or not path.is_file():
            raise Denied("bad-request", "file: upload it into the product's own folder")
        with path.open("rb") as opened:
            digest = hashlib.file_digest(opened, "sha256").hexdigest()
        return Upload(file=path.name, name=_HASH_IN_NAME.sub("", path.name), sha256=digest)

    def _require_idle(self, bench: Workbench) -> None:
        if self.teachings.running == bench:
            raise LinelensError(f"{bench.product} is being taught. Wait for that, or cancel it")

    def _settle(self, bench: Workbench, before: Material, after: Material) -> None:
        """Nothing is kept that no longer holds: pixels of another photo, or a part that is gone."""
        if after.first_photo != before.first_photo:
            after.anchors = {}
        if (after.files, after.choices) == (before.files, before.choices):
            return
        reading = self.teachings.read_files(bench, after)
        for option, file in after.files.items():
            file.summary = reading.summaries.get(option, "")
        after.landmarks = [*reading.landmarks]
        refs = {each.ref for each in reading.landmarks}
        after.corrections = {ref: it for ref, it in after.corrections.items() if ref in refs}
        if not refs >= after.anchors.keys():
            after.anchors = {}
