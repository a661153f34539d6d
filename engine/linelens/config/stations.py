"""`[stations]`, and the routes, adapters and sinks that follow them."""

import re
from collections.abc import Container
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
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

_FEW_RECIPES = 8


class InspectionConfig(BaseModel):
    inspector: str
    """The inspector, as `linelens plugins list` names it."""
    model: str | None = None
    """`NAME` follows the active version, and `NAME@3` stays on that one. By default, the shipped
    model."""
    expect: dict[str, Any] = Field(default_factory=dict)
    """What frames must show. A frame's own `expect` overrides this, key by key."""
    identify: bool = False
    """With nothing expected, pass whatever the model names with confidence."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """The inspector's own settings."""
    view: str | None = None
    """Which of a frame's views to look at, for an inspector of single pictures."""
    region: str | None = None
    """Which of the recipe's regions to look at. By default, the whole picture."""


def _check_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"this is not a regular expression: {error}") from None
    return pattern


Pattern = Annotated[str, Field(min_length=1), AfterValidator(_check_pattern)]


class BarcodeConfig(BaseModel):
    """Reads the serial from the picture. With no keys, it takes any 1D or 2D code, anywhere."""

    region: str | None = None
    """Which of the recipe's regions holds the code."""
    pattern: Pattern | None = None
    """A regular expression that the whole code must fit; other codes are ignored. If it has a group
    `(?P<serial>...)`, only that part is the serial."""
    on: Literal["panel", "boards", "both"] | None = None
    """Where a panel must have codes. If left out, a code beside the boards is the panel's, and if
    any board has one, each must."""
    view: str | None = None
    """Which of a frame's views shows the code. By default all are searched, or with a `region` the
    first."""


class RecipeConfig(BaseModel):
    """All that a station does for one product."""

    inspections: dict[Name, InspectionConfig] = Field(min_length=1)
    """The checks that each frame gets, by name."""
    reference: str | dict[str, str] | None = None
    """A picture of a good board, on which the regions are marked. With several views, it may be a
    table of pictures by view."""
    regions: dict[Name, tuple[Offset, Offset, Length, Length]] = Field(default_factory=dict)
    """Each region's x, y, width and height in the reference, by name."""
    boards: int | None = Field(default=None, ge=1, le=1000)
    """How many boards a frame shows. The regions repeat for each."""
    outline: tuple[Offset, Offset, Length, Length] | None = None
    """The box of one board in the reference. By default, all that hangs together with the
    regions."""
    bad_mark: tuple[Offset, Offset, Length, Length] | None = None
    """The box in the reference that is inked or covered on a board that is not to be used."""
    skip_marked: bool = False
    """Skip a panel's boards that are crossed out or bear a bad mark."""
    barcode: BarcodeConfig | None = None
    """How to read the serial from the picture. A station's holds for recipes that have none."""
    code: Pattern | None = None
    """A regular expression. A code in the picture that fits it chooses this recipe."""
    preload: bool | None = None
    """Keep the recipe's models loaded, so that changing over to it takes no time. If left out, a
    station with over eight recipes keeps only those that have run in the last eight hours."""


class Challenge(BaseModel, frozen=True, coerce_numbers_to_str=True):
    """A known-bad board. With no `site`, each of its frames must fail."""

    serial: str = Field(pattern=r"\S")
    """The board's serial number."""
    site: str | None = None
    """The site of its defect."""

    @model_validator(mode="before")
    @classmethod
    def _a_serial_will_do(cls, given: object) -> object:
        return given if isinstance(given, dict | cls) else {"serial": given}


class PublisherConfig(BaseModel, frozen=True):
    address: ZeroMQAddress
    """The publisher's address, as `tcp://HOST:PORT`."""
    key: PublicKey | None = None
    """The publisher's public key."""

    @model_validator(mode="before")
    @classmethod
    def _an_address_will_do(cls, given: object) -> object:
        return {"address": check_zeromq_address(given)} if isinstance(given, str) else given


class SourceConfig(BaseModel):
    source: str
    """The kind of source, as `linelens plugins list` names it."""
    view: str | None = None
    """Which view of the frame it gives."""
    settings: dict[str, Any] = Field(default_factory=dict, repr=False)  # They may hold a password.
    """The source's own settings."""


class StationConfig(RecipeConfig):
    """A station needs `inspections` or `recipes`. Its own inspections are the recipe `default`."""

    inspections: dict[Name, InspectionConfig] = Field(default_factory=dict)
    recipes: dict[Name, RecipeConfig] = Field(default_factory=dict)
    """A recipe for each product, by name."""
    recipe: str | None = None
    """The recipe to start with. If left out, it is `default`, or the only one."""
    mode: Mode = "live"
    """With `observe`, the station inspects but publishes no results."""
    challenges: list[Challenge] = Field(default_factory=list)
    """Known-bad boards, which must fail. Each is a serial number or a table."""
    check_frozen: bool = True
    """Give the error `frozen-camera` from the third board in a row with the same picture."""
    deadline_ms: Positive = 1000
    """The most time from accepting a frame until its verdict."""
    subscribe: list[PublisherConfig] = Field(default_factory=list)
    """ZeroMQ publishers to take frames from. Each is an address or a table."""
    sources: dict[Name, SourceConfig] = Field(default_factory=dict)
    """The cameras and folders that bring it frames, by name."""
    reserved_workers: int = Field(default=0, ge=0, le=256)
    """Workers for this station alone, in place of the shared ones."""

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
        if not self.inspections and (self.regions or self.reference or self.outline):
            raise ValueError("`reference` and `regions` belong in each recipe that uses them")
        if not self.inspections and (self.boards or self.skip_marked or self.code):
            raise ValueError("`boards`, `skip_marked` and `code` belong in each recipe")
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

    def kept_loaded(self, run_lately: Container[str]) -> list[str]:
        """The recipes that stay in the workers, even while another is in force."""
        few = len(recipes := self.all_recipes) <= _FEW_RECIPES
        return [
            name
            for name, own in recipes.items()
            if own.preload or (own.preload is None and (few or name in run_lately))
        ]

    @property
    def first_recipe(self) -> str:
        only, *others = self.all_recipes
        return self.recipe or (DEFAULT_RECIPE if others else only)


class RouteConfig(BaseModel):
    stations: list[Name] = Field(min_length=1)
    """The stations that each board goes through."""
    timeout_s: Positive = 600
    """How long after a board's first report to wait for the rest."""
    sites: dict[Name, Sites] = Field(default_factory=dict)
    """For each station, a list of its sites or their number. It is needed only if frames do not
    carry `sites`."""

    @model_validator(mode="after")
    def _sites_are_on_the_route(self) -> Self:
        for station in self.sites.keys() - self.stations:
            raise ValueError(f"`sites` names {station!r}, which is not among its `stations`")
        return self


class AdapterConfig(BaseModel):
    adapter: str
    """The kind of adapter, as `linelens plugins list` names it."""
    settings: dict[str, Any] = Field(default_factory=dict, repr=False)
    """The adapter's own settings."""
    allow: list[Literal["trigger", "recipe", "promote", "rollback", "result"]] = ["trigger"]
    """The commands that it may give."""


class SinkConfig(BaseModel):
    sink: str
    """The kind of sink, as `linelens plugins list` names it."""
    settings: dict[str, Any] = Field(default_factory=dict, repr=False)
    """The sink's own settings."""
