"""A plan is how a station inspects. A frame keeps the one that it was accepted under."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import count
from pathlib import Path

from xxhash import xxh32_hexdigest

from linelens.base.errors import LinelensError, suggest
from linelens.base.named_files import FileCache
from linelens.config import Config
from linelens.config.stations import Challenge, InspectionConfig, RecipeConfig
from linelens.imaging.regions import Layout, Region
from linelens.inspection.steps import Sampler, Step, find_model, make_step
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
    id: int = field(default_factory=_plan_ids.__next__, init=False)

    @cached_property
    def views(self) -> frozenset[str]:
        return frozenset(view for step in self.steps for view in step.views)

    @cached_property
    def problem(self) -> str | None:
        return next((step.problem for step in self.steps if step.problem), None)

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

    def plan(
        self, station: str, recipe: str | None = None, trying: StoredModel | None = None
    ) -> Plan:
        """`trying` stands in for the active version of its model."""
        settings = self.config.stations[station]
        recipe = recipe or settings.first_recipe
        own = settings.all_recipes[recipe]
        key = f"stations.{station}.{'' if own is settings else f'recipes.{recipe}.'}inspections"
        try:
            found: _Found = {}
            steps = [self._step(station, *each, trying, found) for each in own.inspections.items()]
            layout = cache(partial(self._layout, own, steps))
            placed = tuple(_in_region(step, own, layout) for step in steps)
        except LinelensError as error:
            raise error.under(f"{key}.") from None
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
        )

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

    def _layout(self, recipe: RecipeConfig, steps: list[Step], view: str) -> Layout:
        reference = recipe.reference
        if not (file := reference.get(view) if isinstance(reference, dict) else reference):
            of_view = f" of the view {view!r}" if view else ""
            raise LinelensError(f"give the `reference` picture{of_view} that it was drawn on")
        picture = self.shelf.read(self.config.folder / Path(file).expanduser())
        used = {recipe.inspections[each.name].region for each in steps if each.views[0] == view}
        return Layout(picture, tuple(box for name, box in recipe.regions.items() if name in used))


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
