"""`[stations]`, and the routes and sinks that follow them."""

from typing import Any, Self

from pydantic import (
    BaseModel,
    Field,
    field_validator,
    model_validator,
)

from linelens.base.errors import suggest
from linelens.base.network.addresses import check_zeromq_address
from linelens.config.values import Length, Offset, Positive, PublicKey, ZeroMQAddress
from linelens_contracts import DEFAULT_RECIPE
from linelens_contracts.frame import Sites
from linelens_contracts.status import Mode
from linelens_contracts.topics import Name


class InspectionConfig(BaseModel):
    inspector: str
    model: str | None = None
    expect: dict[str, Any] = Field(default_factory=dict)
    identify: bool = False
    settings: dict[str, Any] = Field(default_factory=dict)
    view: str | None = None
    region: str | None = None


class RecipeConfig(BaseModel):
    inspections: dict[Name, InspectionConfig] = Field(min_length=1)
    reference: str | dict[str, str] | None = None
    regions: dict[Name, tuple[Offset, Offset, Length, Length]] = Field(default_factory=dict)
    preload: bool = True


class Challenge(BaseModel, frozen=True, coerce_numbers_to_str=True):
    """A known-bad board. With no `site`, each of its frames must fail."""

    serial: str = Field(pattern=r"\S")
    site: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _a_serial_will_do(cls, given: object) -> object:
        return given if isinstance(given, dict | cls) else {"serial": given}


class PublisherConfig(BaseModel, frozen=True):
    address: ZeroMQAddress
    key: PublicKey | None = None

    @model_validator(mode="before")
    @classmethod
    def _an_address_will_do(cls, given: object) -> object:
        return {"address": check_zeromq_address(given)} if isinstance(given, str) else given


class SourceConfig(BaseModel):
    source: str
    view: str | None = None
    settings: dict[str, Any] = Field(default_factory=dict, repr=False)  # They may hold a password.


class StationConfig(RecipeConfig):
    """Its own inspections are the recipe `default`."""

    inspections: dict[Name, InspectionConfig] = Field(default_factory=dict)
    recipes: dict[Name, RecipeConfig] = Field(default_factory=dict)
    recipe: str | None = None
    mode: Mode = "live"
    challenges: list[Challenge] = Field(default_factory=list)
    deadline_ms: Positive = 1000
    subscribe: list[PublisherConfig] = Field(default_factory=list)
    sources: dict[Name, SourceConfig] = Field(default_factory=dict)
    reserved_workers: int = Field(default=0, ge=0, le=256)

    @field_validator("subscribe", "challenges", mode="before")
    @classmethod
    def _one_is_a_list(cls, given: object) -> object:
        return [given] if isinstance(given, str | dict) else given

    @model_validator(mode="after")
    def _has_a_recipe_to_start_with(self) -> Self:
        if not self.all_recipes:
            raise ValueError("give it `inspections`, or `recipes`")
        if self.inspections and DEFAULT_RECIPE in self.recipes:
            raise ValueError(f"its own `inspections` are the recipe {DEFAULT_RECIPE!r} already")
        if not self.inspections and (self.regions or self.reference):
            raise ValueError("`reference` and `regions` belong in each recipe that uses them")
        if self.recipe is not None and self.recipe not in self.all_recipes:
            hint = suggest(self.recipe, self.all_recipes)
            raise ValueError(f"unknown recipe {self.recipe!r}; {hint}")
        if self.first_recipe not in self.all_recipes:
            example = next(iter(self.recipes))
            raise ValueError(f'say which recipe it starts with, as in recipe = "{example}"')
        return self

    @property
    def all_recipes(self) -> dict[str, RecipeConfig]:
        return {DEFAULT_RECIPE: self, **self.recipes} if self.inspections else self.recipes

    @property
    def first_recipe(self) -> str:
        only, *others = self.all_recipes
        return self.recipe or (DEFAULT_RECIPE if others else only)


class RouteConfig(BaseModel):
    stations: list[Name] = Field(min_length=1)
    timeout_s: Positive = 600
    sites: dict[Name, Sites] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _sites_are_on_the_route(self) -> Self:
        for station in self.sites.keys() - self.stations:
            raise ValueError(f"`sites` names {station!r}, which is not among its `stations`")
        return self


class SinkConfig(BaseModel):
    sink: str
    settings: dict[str, Any] = Field(default_factory=dict, repr=False)
