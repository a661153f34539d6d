"""The stations as the file has them, and trying and saving a draft of one."""

from asyncio import to_thread
from contextlib import suppress
from typing import Any

from fastapi import FastAPI, Request
from pydantic import BaseModel, Field

from linelens.base.errors import LinelensError, suggest
from linelens.base.roles import Role
from linelens.console.access.routes import needs
from linelens.console.link import Denied
from linelens.console.site import Signed, Site

_MOST_DRAFT_BYTES = 1 << 20


class Draft(Signed, str_strip_whitespace=False):
    base: int = Field(ge=0, description="The revision that the draft started from.")
    table: dict[str, Any] = Field(description="The station's table, as `/api/setup` gives it.")


class Saving(Draft):
    note: str = Field("", max_length=200)


class Trying(Draft):
    recipe: str | None = Field(None, description="For the uploaded frames.")
    files: list[str] = Field([], max_length=200, description="Uploaded frames.")


class Removal(Signed):
    base: int = Field(ge=0)


class Saved(BaseModel):
    revision: int


class State(BaseModel):
    file: str
    revision: int
    stations: dict[str, Any] = Field(description="Their tables, with secrets as `(hidden)`.")
    problem: str | None = Field(description="The mistake that an edit by hand has left.")


def add(app: FastAPI, site: Site) -> None:
    @app.get("/api/setup", summary="The stations, as the configuration file has them")
    @needs(Role.ENGINEER)
    def state() -> State:
        from linelens.console.setup.vetting import shown

        now, problem = site.setup.store.read(), None
        try:
            stations = site.setup.store.valid(now).get("stations", {})
        except LinelensError as error:
            stations, problem = {}, str(error)
        return State(
            file=str(site.setup.store.path),
            revision=now.number,
            stations={name: shown(it, site.plugins) for name, it in stations.items()},
            problem=problem,
        )

    @app.get("/api/setup/plugins", summary="The inspectors and sources, each with its form")
    @needs(Role.ENGINEER)
    def plugins() -> dict[str, Any]:
        from linelens.console.setup.catalogue import catalogue

        return catalogue(site.plugins, site.home)

    @app.post("/api/setup/stations/{station}", summary="Make a draft live")
    @needs(Role.ENGINEER, most_bytes=_MOST_DRAFT_BYTES)
    async def save(station: str, body: Saving, request: Request) -> Saved:
        """Refused as `conflict` if the station has changed since `base`."""
        by, within = site.operator(request, body), ("stations", station)

        def put(whole: dict[str, Any]) -> None:
            table = site.setup.vetted(station, body.table, whole)
            whole.setdefault("stations", {})[station] = table

        def write() -> int:
            saved = site.setup.store.save(put, by=by, note=body.note, base=body.base, within=within)
            site.setup.previews.stop(station)
            return saved.number

        return Saved(revision=await to_thread(write))

    @app.post("/api/setup/stations/{station}/remove", summary="Remove a station")
    @needs(Role.ENGINEER)
    def remove(station: str, body: Removal, request: Request) -> Saved:
        """Its results and files stay, and an earlier revision brings it back."""

        def drop(whole: dict[str, Any]) -> None:
            if whole.get("stations", {}).pop(station, None) is None:
                raise Denied("unknown-station", f"unknown station {station[:100]!r}")
            for name, route in whole.get("routes", {}).items():
                if station in route.get("stations", ()):  # Its boards would wait for it.
                    raise LinelensError(f"take {station} off routes.{name} in the file first")

        by, within = site.operator(request, body), ("stations", station)
        saved = site.setup.store.save(drop, by=by, base=body.base, within=within)
        return Saved(revision=saved.number)

    @app.post("/api/setup/stations/{station}/try", summary="Start to try a draft on frames")
    @needs(Role.ENGINEER, most_bytes=_MOST_DRAFT_BYTES)
    def begin_trial(station: str, body: Trying) -> dict[str, Any]:
        """Answers with the trial's `id`, and the keys that the draft changes."""
        from linelens.console.setup.changes import changes

        setup, now = site.setup, site.setup.store.read()
        setup.store.require_unchanged(now, body.base, ("stations", station))
        old = (whole := setup.store.valid(now)).get("stations", {}).get(station)
        new = setup.vetted(station, body.table, whole)
        draft, in_force = setup.alone(station, new), None
        recipes = draft.stations[station].all_recipes
        if (recipe := body.recipe or draft.stations[station].first_recipe) not in recipes:
            raise Denied("bad-request", f"unknown recipe {recipe!r}; {suggest(recipe, recipes)}")
        for file in body.files:
            if not setup.uploads.find(station, file).is_file():
                raise Denied("bad-request", f"{file} is a folder")
        setup.uploads.shed_trials(station, but=body.files)
        with suppress(LinelensError):
            in_force = setup.alone(station, old) if old else None
        trial = setup.trials.begin(site.home, in_force, draft, recipe, body.files)
        before, after = ({"stations": {station: each}} for each in (old, new))
        return {"id": trial.id, "changes": changes(before, after, site.plugins)}

    @app.get("/api/setup/stations/{station}/trials/{name}", summary="A trial's frames so far")
    @needs(Role.ENGINEER)
    def trial(station: str, name: str) -> dict[str, Any]:
        return site.setup.trials.find(station, name).model_copy().model_dump(mode="json")
