"""A plan is how a station inspects. A frame keeps the one that it was accepted under."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from linelens.config import Config, InspectionConfig
from linelens.errors import LinelensError
from linelens.plugins import Plugins
from linelens.registry import Registry
from linelens.steps import Step, find_model, make_step
from linelens.verdicts import DEFAULT_RECIPE, Inspection

_plan_ids = count(1)


@dataclass(frozen=True, eq=False)
class Plan:
    engine: str
    station: str
    deadline_s: float
    steps: tuple[Step, ...]
    recipe: str = DEFAULT_RECIPE
    id: int = field(default_factory=_plan_ids.__next__)

    @cached_property
    def views(self) -> frozenset[str]:
        return frozenset(view for step in self.steps for view in step.views)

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
            )
            for step in self.steps
        ]


class Planner:
    """Makes plans from the configuration and the registry as it now stands."""

    def __init__(self, config: Config, plugins: Plugins, registry: Registry) -> None:
        self._config = config
        self._plugins = plugins
        self._registry = registry

    def plan(self, station: str) -> Plan:
        settings = self._config.stations[station]
        steps = tuple(self._step(station, *each) for each in settings.inspections.items())
        return Plan(self._config.engine, station, settings.deadline_ms / 1000, steps)

    def stamp(self, station: str) -> object:
        """Cheap, and changes whenever the registry may give the station another plan."""
        inspections = self._config.stations[station].inspections.values()
        return [self._registry.stamp(each.model) for each in inspections if each.model]

    def _step(self, station: str, name: str, config: InspectionConfig) -> Step:
        key = "inspector: "
        try:
            inspector = self._plugins.inspector(config.inspector)
            key = "model: "
            model = find_model(inspector, config.model, self._registry)
            if model:
                model.open()
            key = ""
            return make_step(
                name,
                inspector,
                model,
                settings=config.settings,
                expect=config.expect,
                identify=config.identify,
                view=config.view,
            )
        except LinelensError as error:
            raise error.under(f"stations.{station}.inspections.{name}.{key}") from None
