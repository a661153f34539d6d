"""What the routes of set-up have at hand."""

from pathlib import Path
from typing import Any

from linelens.base.named_files import named_path
from linelens.base.validation import validate
from linelens.config import Config, make_config
from linelens.config.differences import differences, value_at
from linelens.config.setup import SetupConfig
from linelens.config.stations import SourceConfig
from linelens.config.store import Table
from linelens.console.setup.benches import Benches
from linelens.console.setup.catalogue import overrides
from linelens.console.setup.checks import open_store
from linelens.console.setup.places import Places
from linelens.console.setup.previews import Preview, Previews
from linelens.console.setup.trials import Trials
from linelens.console.setup.uploads import Uploads
from linelens.console.setup.vetting import named_references, shown, vetted
from linelens.data.text import read_bytes
from linelens.plugin.camera import CameraSettings
from linelens.plugin.discovery import Plugins


class Setup:
    def __init__(self, file: Path, home: Path, plugins: Plugins) -> None:
        self.folder = file.parent
        """Where the names of files in the configuration start from."""
        self.store = open_store(file, home, plugins)
        self.uploads = Uploads(self.folder)
        self.benches = Benches(home, self.uploads, plugins)
        self.previews = Previews(self.folder)
        self.trials = Trials()
        self._home, self._plugins = home, plugins

    def places(self, station: str, whole: Table) -> Places:
        folders = validate(SetupConfig, whole.get("setup", {}), "setup").folders
        return Places(self.store.path, self._home, station, folders)

    def vetted(self, station: str, given: Table, whole: Table) -> Table:
        """A station's table from a browser, as it would stand in the file that is `whole`."""
        old: Any = value_at(whole, ("stations", station))
        old = old if isinstance(old, dict) else {}
        return vetted(given, old, self._plugins, self.places(station, whole))

    def alone(self, station: str, table: Table) -> Config:
        return make_config({"stations": {station: table}}, self.store.path)

    def source(self, station: str, name: str, given: Table, whole: Table) -> tuple[str, Table]:
        """The kind and the vetted settings of a source from a browser."""
        old = shown(value_at(whole, ("stations", station)), self._plugins) or {}
        table = self.vetted(station, old | {"sources": {name: given}}, whole)
        source = validate(SourceConfig, table["sources"][name])
        return source.source, source.settings

    def preview(self, station: str, name: str, given: Table) -> Preview | None:
        """None if only the station's own frames can show what it sees."""
        whole = self.store.valid(self.store.read())
        plugin, settings = self.source(station, name, given, whole)
        kind = self._plugins.source(plugin)
        checked = validate(kind.Settings, settings, "settings")
        saved = value_at(whole, ("stations", station, "sources", name)) or {}
        changed = {key[0] for key, _, _ in differences(saved.get("settings"), settings) if key}
        in_force = saved.get("source") == plugin and changed <= CameraSettings.model_fields.keys()
        if not overrides(kind, "preview") or (in_force and isinstance(checked, CameraSettings)):
            return None
        return self.previews.watch(station, name, plugin, settings)

    def read_picture(self, station: str, file: str) -> bytes:
        if file in named_references(value_at(self.store.read().table, ("stations", station))):
            return read_bytes(named_path(self.folder, file))
        return read_bytes(self.uploads.find(station, file))
