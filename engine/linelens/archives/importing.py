"""Adds an exported product to a station. Nothing that runs there already is changed by it.

The product is proven in a scratch home first. Its models and files then go in, where nothing uses
them yet, and one save of the configuration makes it part of the line.
"""

import math
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import ValidationError

from linelens.archives.archive import Index, bad_archive, files_under, scratch, unpack
from linelens.archives.backup import UPLOADS
from linelens.archives.products import About, Table, material_folder, named_files
from linelens.base.commands import Refused
from linelens.base.errors import LinelensError
from linelens.base.files import write_atomically
from linelens.base.validation import validate
from linelens.config import Config, make_config
from linelens.config.differences import value_at
from linelens.config.stations import InspectionConfig, RecipeConfig
from linelens.config.store import ConfigStore
from linelens.data.toml import read_table
from linelens.inspection.plans import Planner
from linelens.inspection.steps import find_model
from linelens.models.bundle import Bundle
from linelens.models.registry import Registry
from linelens.plugin.discovery import Plugins
from linelens.stations.pending_config import check_config
from linelens_contracts import DEFAULT_RECIPE
from linelens_contracts.topics import MAX_NAME_LENGTH, check_name

OpenStore = Callable[[Path, Path], ConfigStore]
"""For a configuration and its home."""


@dataclass
class Import:
    config: Path
    home: Path
    station: str
    by: str
    name: str | None = None
    """For the recipe, if it is not to keep its own."""
    replace: bool = False
    create: bool = False
    """Add the station if there is none such."""
    plugins: Plugins = field(default_factory=Plugins)
    vet: Callable[[Table, Table], None] | None = None
    """Gets the recipe and the whole configuration, before any of it is loaded. Raises to refuse."""

    def run(self, file: Path, called: str, open_store: OpenStore) -> list[str]:
        """Returns what was done, and then what to see to."""
        try:
            check_name(self.station), check_name(self.name or DEFAULT_RECIPE)
        except ValueError as error:
            raise Refused("bad-request", str(error)) from None
        table = read_table(self.config) if self.config.exists() else {}
        with scratch(self.home) as work:
            (unpacked := work / "product").mkdir()
            index = unpack(file, "product", unpacked, called)
            try:
                about = self._read(index)
                if self.vet:
                    self.vet(self._placed(about, index)[0], table)
                bundles = _bundles(about, unpacked)
                barcode = value_at(table, ("stations", self.station, "barcode"))
                beside = open_store(unpacked / "linelens.toml", work)
                _prove(about, barcode, bundles, beside, Registry(work))
            except LinelensError as error:
                said = str(error).replace(f"{unpacked}/", "")
                raise bad_archive(f"{called} cannot be used here: {said}") from None
            with FileLock(self.home / "importing.lock"):  # Or two would choose the same version.
                store = open_store(self.config, self.home)
                return self._add(about, index, bundles, unpacked, store)

    def _read(self, index: Index) -> About:
        try:
            about = About.model_validate(index.about)
        except ValidationError:
            raise LinelensError("it does not say what it holds") from None
        recipe = validate(RecipeConfig, about.recipe)
        named = {name for name, each in recipe.inspections.items() if each.model}
        if not named <= about.models.keys() <= recipe.inspections.keys():
            raise LinelensError("its models are not those of its inspections")
        for holder, key in named_files(about.recipe, self.plugins):
            if holder[key] not in index.files:
                raise LinelensError(f"it names {holder[key][:200]!r}, which it does not hold")
        return about

    def _placed(self, about: About, index: Index) -> tuple[Table, dict[Path, str]]:
        """The recipe as it names its files here, and which member goes to each such place."""
        recipe, members = deepcopy(about.recipe), {}
        for holder, key in named_files(recipe, self.plugins):
            member = holder[key]
            place = Path(
                UPLOADS, self.station, "imported", index.files[member][:10], Path(member).name
            )
            holder[key], members[place] = place.as_posix(), member
        return recipe, members

    def _add(
        self,
        about: About,
        index: Index,
        bundles: dict[str, Bundle],
        source: Path,
        store: ConfigStore,
    ) -> list[str]:
        name, before = self.name or about.name, store.read()
        planner = Planner(make_config(before.table, store.path), self.plugins, Registry(self.home))
        check_config(planner)  # Or the save would be refused, with the models added already.
        if planner.config.stations and not self.create:
            planner.check_has(self.station)

        recipe, members = self._placed(about, index)
        files = {place: source / member for place, member in members.items()}
        notes = self._keep_codes(name, recipe, planner.config)
        if (store.path.parent / (material := material_folder(self.station, name))).exists():
            notes += [
                f"{name} keeps the photos and designs that it had here, for teaching"
            ] * self.replace
        else:
            for path in sorted(files_under(source / "material"), key=lambda it: -len(it.parts)):
                files[material / path.relative_to(source / "material")] = path
        models = _Models(planner, self.station, name)
        for key, bundle in bundles.items():
            models.choose(recipe["inspections"][key], about.models[key].name, bundle)

        change = partial(self._put, name, recipe, about.deadline_ms)
        change(table := before.table)
        after = make_config(table, store.path)
        store.require_writable()
        for place, path in files.items():
            write_atomically(store.path.parent / place, path.read_bytes(), 0o666)
        models.add(self.by)
        notes += [*models.notes, *self._notes(about, after)]
        note = f"imported {about.name} from {about.station} of {about.engine}"
        store.save(change, by=self.by, note=note)
        return [f"{self.station} has the recipe {name}", *notes]

    def _keep_codes(self, name: str, recipe: Table, config: Config) -> list[str]:
        """Every frame of a station is held against every `code`, so a new one could stop them."""
        if not (station := config.stations.get(self.station)):
            return []
        brought, old = recipe.pop("code", None), station.all_recipes.get(name)
        if old and old.code:
            recipe["code"] = old.code
        if brought and brought != recipe.get("code"):
            return [f"its `code`, {brought}, was left out; give it that if codes are to choose it"]
        if "code" not in recipe and any(it.code for it in station.all_recipes.values()):
            return [f"codes choose the recipe at {self.station}, so give {name} a `code` too"]
        return []

    def _put(self, name: str, recipe: Table, deadline_ms: float, table: Table) -> None:
        """The station stays on the recipe that it is on."""
        stations = table.setdefault("stations", {})
        if self.station not in stations:
            stations[self.station] = {
                "deadline_ms": math.ceil(deadline_ms),
                "recipes": {name: recipe},
            }
            return
        station = stations[self.station]
        known = make_config(table, self.config).stations[self.station]
        own = name == DEFAULT_RECIPE and bool(known.inspections)
        if old := known.all_recipes.get(name):
            keys = {*RecipeConfig.model_fields}
            if old.model_dump(include=keys) == validate(RecipeConfig, recipe).model_dump():
                return
            if not self.replace:
                how = "replace it, or give this one another name (--replace, --name)"
                raise Refused("recipe-exists", f"{self.station} has a recipe {name} already; {how}")
        if not own:
            if not (old or known.inspections):
                station.setdefault("recipe", known.first_recipe)
            station.setdefault("recipes", {})[name] = recipe
            return
        if known.recipes and known.barcode != validate(RecipeConfig, recipe).barcode:
            problem = f"its `barcode` would hold for all recipes of {self.station}"
            raise Refused("conflict", f"{problem}; give it another name")
        for key in RecipeConfig.model_fields.keys() - recipe.keys():
            station.pop(key, None)
        station.update(recipe)

    def _notes(self, about: About, config: Config) -> list[str]:
        station, notes = config.stations[self.station], []
        if station.deadline_ms < about.deadline_ms:
            had = f"it had {about.deadline_ms:g} ms for a frame"
            notes.append(f"{had}, and here it has {station.deadline_ms:g}")
        if station.barcode and "barcode" not in about.recipe:
            notes.append(
                f"{self.station} needs a barcode in each frame, and {about.station} did not"
            )
        return notes


class _Models:
    """Gives each bundle a name and a version here, so that no other recipe gets it by surprise."""

    def __init__(self, planner: Planner, station: str, recipe: str) -> None:
        self.notes: list[str] = []
        self._planner, self._registry = planner, planner.registry
        self._station, self._recipe = station, recipe
        self._new: dict[str, Bundle] = {}
        """By NAME@VERSION."""

    def choose(self, inspection: Table, name: str, bundle: Bundle) -> None:
        inspector, configured = inspection["inspector"], inspection.get("model")
        if not configured:
            if self._unnamed(inspector) == bundle.sha256:
                return
            name = f"{self._recipe}-{inspector}"
        name = next(it for it in _spellings(name) if self._is_free_for(it, inspector))
        versions, active = self._versions(name)
        if bundle.sha256 not in versions.values():
            self._new[f"{name}@{(number := max(versions, default=0) + 1)}"] = bundle
            versions[number] = bundle.sha256
        if versions[active] == bundle.sha256:
            inspection["model"] = f"{name}@{active}" if "@" in (configured or "") else name
            return
        inspection["model"] = pin = (
            f"{name}@{max(n for n in versions if versions[n] == bundle.sha256)}"
        )
        if (
            note := f"it is pinned to {pin}, since {name}@{active} is active here"
        ) not in self.notes:
            self.notes.append(note)

    def add(self, by: str) -> None:
        for wanted, bundle in self._new.items():
            if str(self._registry.add(wanted.partition("@")[0], bundle, by).ref) != wanted:
                raise Refused("conflict", f"another {wanted} was added meanwhile; try again")

    def _unnamed(self, inspector: str) -> str | None:
        """The hash of the model that an inspection here gets if it names none."""
        own = self._planner.model_of(self._station, InspectionConfig(inspector=inspector))
        own = own if own and self._registry.stamp(own) else None
        found = find_model(self._planner.plugins.inspector(inspector), own, self._registry)
        return found.ref.sha256 if found else None

    def _is_free_for(self, name: str, inspector: str) -> bool:
        if self._registry.stamp(name):
            return self._registry.record(name).inspector == inspector
        unnamed = InspectionConfig(inspector=inspector)
        stations = self._station, *self._planner.config.stations
        return name not in (self._planner.model_of(it, unnamed) for it in stations)

    def _versions(self, name: str) -> tuple[dict[int, str], int]:
        """Their hashes by number, with those that are yet to be added; and the active one."""
        record = self._registry.record(name) if self._registry.stamp(name) else None
        versions = {it.version: it.sha256 for it in record.versions} if record else {}
        for wanted, bundle in self._new.items():
            if wanted.startswith(f"{name}@"):
                versions[int(wanted.partition("@")[2])] = bundle.sha256
        return versions, record.active if record else 1


def _spellings(name: str) -> Iterator[str]:
    name = check_name(name[:MAX_NAME_LENGTH])
    yield name
    yield from (f"{name[: MAX_NAME_LENGTH - 8]}-{number}" for number in count(2))


def _bundles(about: About, unpacked: Path) -> dict[str, Bundle]:
    bundles = {}
    for key, ref in about.models.items():
        try:
            check_name(ref.name), check_name(ref.sha256)
        except ValueError as error:
            raise LinelensError(f"the model of {key}: {error}") from None
        bundles[key] = Bundle.open(unpacked / "models" / ref.sha256)
        if bundles[key].sha256 != ref.sha256:
            raise LinelensError(f"{ref} does not match its hash")
    return bundles


def _prove(
    about: About, barcode: Any, bundles: dict[str, Bundle], store: ConfigStore, registry: Registry
) -> None:
    """A save loads each model, and has it answer its golden samples.

    `barcode` is that of the station here, which holds for a recipe that has none.
    """
    recipe = deepcopy(about.recipe)
    if barcode is not None:
        recipe.setdefault("barcode", barcode)
    for key, bundle in bundles.items():
        if not registry.stamp(bundle.sha256):
            registry.add(bundle.sha256, bundle)
        recipe["inspections"][key]["model"] = bundle.sha256
    stations = {about.station: {"recipes": {about.name: recipe}}}
    store.save(lambda table: table.update(stations=stations), by="")
