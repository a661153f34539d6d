"""A plan is how a station inspects. A frame keeps the one that it was accepted under."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import count
from pathlib import Path

from xxhash import xxh32_hexdigest

from linelens.base.commands import Refused
from linelens.base.errors import LinelensError, suggest
from linelens.base.named_files import FileCache
from linelens.config import Config, read_config
from linelens.config.stations import (
    BarcodeConfig,
    Challenge,
    InspectionConfig,
    RecipeConfig,
    StationConfig,
)
from linelens.imaging.regions import Box, Layout, Region
from linelens.inspection.barcodes import Barcode
from linelens.inspection.expectations import boards_in
from linelens.inspection.steps import ONLY_VIEW, Sampler, Step, find_model, make_step
from linelens.inspection.verdicts import Inspection
from linelens.models.registry import Registry, StoredModel
from linelens.plugin.discovery import Plugins
from linelens_contracts import DEFAULT_RECIPE
from linelens_contracts.topics import MAX_NAME_LENGTH

_plan_ids = count(1)
_Found = dict[tuple[str, str | None], StoredModel | None]
"""By inspector and model as configured, so that one plan looks each up once."""


@dataclass(frozen=True, eq=False)
class Plan:
    engine: str
    station: str
    deadline_s: float
    steps: tuple[Step, ...]
    recipe: str = DEFAULT_RECIPE
    observed: bool = False
    challenges: tuple[Challenge, ...] = ()
    key: str = ""
    """Where its inspections stand in the configuration, for messages."""
    check_frozen: bool = True
    stamp: object = None
    """The planner's, from just before it was made."""
    id: int = field(default_factory=_plan_ids.__next__, init=False)

    @cached_property
    def due_s(self) -> float:
        """A little short of the deadline, which leaves time to journal and publish an error."""
        return self.deadline_s - min(self.deadline_s / 10, 0.05)

    @cached_property
    def views(self) -> frozenset[str]:
        with_codes = (view for step in self.steps if step.barcode for view in step.barcode.views)
        return frozenset((*(view for step in self.steps for view in step.views), *with_codes))

    @cached_property
    def problem(self) -> str | None:
        return next((step.problem for step in self.steps if step.problem), None)

    @cached_property
    def reads_codes(self) -> bool:
        return any(step.barcode for step in self.steps)

    @cached_property
    def takes_grids(self) -> bool:
        return any(step.input == "grid" for step in self.steps)

    @cached_property
    def inspections(self) -> list[Inspection]:
        return [
            Inspection(
                engine=self.engine,
                station=self.station,
                recipe=self.recipe,
                name=step.name,
                inspector=step.inspector,
                model=step.model_ref,
                expect=dict(step.expect),
                settings=step.public_settings,
                files=step.file_hashes or None,
            )
            for step in self.steps
        ]

    def again(self) -> "Plan":
        """The same under another id, so that a pool can hold it apart."""
        object.__setattr__(plan := copy(self), "id", next(_plan_ids))
        return plan

    def prepared(self) -> "Plan":
        """Works out now what the loop would otherwise have to, in the midst of a frame."""
        _ = self.views, self.problem, [each.written for each in self.inspections]
        return self

    def standing_in_for(self, recipe: str) -> "Plan":
        """Only names the verdicts that refuse the frames of a recipe which cannot be had."""
        steps = tuple(Step(step.name, step.inspector, None, step.views) for step in self.steps)
        return replace(self, recipe=recipe, steps=steps)


class Planner:
    """Makes plans from one configuration, and from the registry as it now stands."""

    def __init__(self, config: Config, plugins: Plugins, registry: Registry) -> None:
        self.config = config
        self.plugins = plugins
        self.registry = registry
        self.shelf = FileCache()
        self._models: dict[tuple[str, str], list[str]] = {}

    @classmethod
    def of(cls, config: Path, home: Path) -> "Planner":
        return cls(read_config(config), Plugins(), Registry(home))

    def check_has(self, station: str, recipe: str | None = None) -> None:
        """For names that a user has typed."""
        if station not in (stations := self.config.stations):
            hint = suggest(station, stations)
            raise Refused("unknown-station", f"unknown station {station!r}; {hint}")
        if recipe is not None and recipe not in (recipes := stations[station].all_recipes):
            hint = suggest(recipe, recipes)
            raise Refused("unknown-recipe", f"{station} has no recipe {recipe!r}; {hint}")

    def plan(
        self, station: str, recipe: str | None = None, trying: StoredModel | None = None
    ) -> Plan:
        """`trying` stands in for the active version of its model."""
        settings = self.config.stations[station]
        recipe = recipe or settings.first_recipe
        own = settings.all_recipes[recipe]
        key = f"stations.{station}.{'' if own is settings else f'recipes.{recipe}.'}inspections"
        stamp = None
        with suppress(LinelensError):  # Its step will say so, with the key.
            stamp = None if trying else self.stamp(station, recipe)
        try:
            found: _Found = {}
            steps = [self._step(station, *each, trying, found) for each in own.inspections.items()]
            reading = _barcode_config(settings, own, steps)
            layout = cache(partial(self._layout, own, steps, reading))
            steps = [self._on_panel(_in_region(step, own, layout), own) for step in steps]
        except LinelensError as error:
            raise error.under(f"{key}.") from None
        try:
            barcode = reading and _barcode(reading, settings, recipe, steps, layout)
        except LinelensError as error:
            where = key.removesuffix("inspections") if own.barcode else f"stations.{station}."
            raise error.under(f"{where}barcode") from None
        placed = tuple(replace(step, barcode=barcode) if barcode else step for step in steps)
        return Plan(
            self.config.engine,
            station,
            settings.deadline_ms / 1000,
            placed,
            recipe,
            settings.mode == "observe",
            tuple(settings.challenges),
            key,
            settings.check_frozen,
            stamp,
        ).prepared()

    def renewed(self, plan: Plan) -> Plan:
        """As `plan` would give it now, and at once unless the registry has changed."""
        if plan.stamp == self.stamp(plan.station, plan.recipe):
            return plan.again()
        return self.plan(plan.station, plan.recipe)

    def models(self, station: str, recipe: str) -> list[str]:
        """As the recipe refers to them, so with a version where it pins one."""
        if (station, recipe) not in self._models:
            inspections = self.config.stations[station].all_recipes[recipe].inspections.values()
            names = (self.model_of(station, each) for each in inspections)
            self._models[station, recipe] = list(dict.fromkeys(filter(None, names)))
        return self._models[station, recipe]

    def model_of(self, station: str, inspection: InspectionConfig) -> str | None:
        """Where none is named, a retrain of the shipped model makes one for the station."""
        if inspection.model or not self.plugins.inspector(inspection.inspector).learns_from:
            return inspection.model
        name = f"{station}.{inspection.inspector}"
        if len(name) > MAX_NAME_LENGTH:
            return f"{name[: MAX_NAME_LENGTH - 9]}.{xxh32_hexdigest(name.encode())}"
        return name

    def stamp(self, station: str, recipe: str) -> object:
        """Cheap, and changes whenever the registry may give the recipe another plan."""
        models = self.models(station, recipe)
        return [self.registry.stamp(model) or self._mark(model).exists() for model in models]

    def _mark(self, model: str) -> Path:
        """It shows that a station has left its shipped model, and outlasts the registry."""
        return self.registry.home / "retrained" / model

    def _lost(
        self, station: str, config: InspectionConfig, model: StoredModel | None
    ) -> str | None:
        """Why the shipped model may not serve a station that names none."""
        if config.model or not (name := self.model_of(station, config)):
            return None
        mark = self._mark(name)
        if model and model.ref.name == name:
            with suppress(OSError):
                if not mark.exists():
                    mark.parent.mkdir(exist_ok=True)
                    mark.touch()
        elif mark.exists():
            return (
                f"the registry has lost its record of the retrained model {name}; restore the "
                f"registry, or delete {mark} to go back to the shipped model"
            )
        return None

    def _step(
        self,
        station: str,
        name: str,
        config: InspectionConfig,
        trying: StoredModel | None,
        found: _Found,
    ) -> Step:
        key = "inspector: "
        try:
            inspector = self.plugins.inspector(config.inspector)
            key = "model: "
            if (asked := (config.inspector, config.model)) not in found:
                reference = self.model_of(station, config)
                if trying and reference == trying.ref.name:
                    reference = str(trying.ref)
                elif reference and not (config.model or self.registry.stamp(reference)):
                    reference = None
                found[asked] = find_model(inspector, reference, self.registry)
            model, key = found[asked], ""
            step = make_step(
                name,
                inspector,
                model,
                settings=config.settings,
                expect=config.expect,
                identify=config.identify,
                view=config.view,
                folder=self.config.folder,
                read=self.shelf.read,
            )
        except LinelensError as error:
            raise error.under(f"{name}.{key}") from None
        return replace(step, sampler=Sampler(), problem=self._lost(station, config, model))

    def _on_panel(self, step: Step, recipe: RecipeConfig) -> Step:
        if recipe.boards and "boards" in self.plugins.inspector(step.inspector).Expect.model_fields:
            step = replace(step, expect={"boards": recipe.boards, **step.expect})
        return replace(step, skip_marked=True) if recipe.skip_marked else step

    def _layout(
        self, recipe: RecipeConfig, steps: list[Step], barcode: BarcodeConfig | None, view: str
    ) -> Layout:
        reference = recipe.reference
        if not (file := reference.get(view) if isinstance(reference, dict) else reference):
            of_view = f" of the view {view!r}" if view else ""
            raise LinelensError(f"give the `reference` picture{of_view} that it was drawn on")
        picture = self.shelf.read(self.config.folder / Path(file).expanduser())
        used = {recipe.inspections[each.name].region for each in steps if each.views[0] == view}
        used |= {barcode.region} if barcode and barcode.view == view else set()
        boxes = tuple(box for name, box in recipe.regions.items() if name in used)
        boards = recipe.boards or max(boards_in(each.expect) or 1 for each in steps)
        return Layout(picture, boxes, boards, recipe.outline, recipe.bad_mark)


def _barcode_config(
    station: StationConfig, recipe: RecipeConfig, steps: list[Step]
) -> BarcodeConfig | None:
    """With the view of its region filled in."""
    config = recipe.barcode or station.barcode
    if config is None and any(each.code for each in station.all_recipes.values()):
        return BarcodeConfig()
    if config and config.region is not None and config.view is None:
        return config.model_copy(update={"view": steps[0].views[0]})
    return config


def _barcode(
    config: BarcodeConfig,
    station: StationConfig,
    recipe: str,
    steps: list[Step],
    layout_of: Callable[[str], Layout],
) -> Barcode:
    own = station.all_recipes[recipe]
    pictures = (view for step in steps if step.input == "picture" for view in step.views)
    views = tuple(dict.fromkeys(pictures)) if config.view is None else (config.view,)
    if not views:
        raise LinelensError(": the inspections take grids, so name the `view` that shows the code")
    if config.view and any(step.views == (ONLY_VIEW,) for step in steps):
        raise LinelensError(".view: with this, each inspection must name its `view` too")
    region: Region | Box | None = None
    if (name := config.region) is not None:
        try:
            if name not in own.regions:
                raise LinelensError(f"unknown region {name!r}; {suggest(name, own.regions)}")
            box = own.regions[name]
            region = Region(name, box, layout_of(views[0])) if own.reference else box
        except LinelensError as error:
            raise error.under(f".region, in the recipe {recipe}: ") from None
    codes = tuple((name, each.code) for name, each in station.all_recipes.items() if each.code)
    return Barcode(views, config.pattern, region, config.on, recipe, codes)


def _in_region(step: Step, recipe: RecipeConfig, layout_of: Callable[[str], Layout]) -> Step:
    if (name := recipe.inspections[step.name].region) is None:
        return step
    try:
        if name not in recipe.regions:
            raise LinelensError(f"unknown region {name!r}; {suggest(name, recipe.regions)}")
        if step.input == "grid":
            raise LinelensError(f"{step.inspector} takes grids, which have no regions")
        return replace(step, region=Region(name, recipe.regions[name], layout_of(step.views[0])))
    except LinelensError as error:
        raise error.under(f"{step.name}.region: ") from None
