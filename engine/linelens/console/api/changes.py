"""Changes to recipes and models, and the record of who made them."""

import os

from fastapi import FastAPI, Request
from pydantic import BaseModel, Field

from linelens.base.commands import Command
from linelens.base.roles import Role
from linelens.base.validation import validate
from linelens.console.access.routes import needs
from linelens.console.site import Done, Signed, Site
from linelens.journal.reads import reading
from linelens.learning.commands import CancelRetrain, EndShadow, ResetDrift, Retrain, Shadow
from linelens.models.registry import Registry
from linelens_contracts.commands import ChangeRecipe, Promote, Rollback
from linelens_contracts.verdict import Timestamp

_SHOWN = 200
_DEEDS = {
    "promote": "{} is active",
    "rollback": "{} is active again",
    "shadow": "{} is the shadow",
    "end-shadow": "{} is the shadow no longer",
}


class Changeover(Signed):
    recipe: str


class Version(Signed):
    version: int


class Promotion(Version):
    confirm: bool = Field(False, description="Go on despite a refusal as `needs-confirming`.")
    despite: list[str] = Field([], description="Go on despite only these kinds of concern.")
    active: int | None = Field(None, description="Refused unless this version is the active one.")


class Ending(Signed):
    version: int | None = Field(None, description="Refused unless this version is the shadow.")


class GoingBack(Signed):
    active: int | None = Field(None, description="Refused unless this version is the active one.")
    version: int | None = Field(None, description="Refused unless it would go back to this one.")


class Change(BaseModel):
    at: Timestamp
    by: str | None
    command: str
    message: str
    despite: str | None = Field(default=None, description="The warning that was confirmed.")


def add(app: FastAPI, site: Site) -> None:
    home, registry = site.home, Registry(site.home)

    async def order(kind: type[Command], request: Request, body: Signed, **fields: object) -> Done:
        command = validate(kind, {"id": f"console-{os.urandom(8).hex()}", **fields})
        return Done(message=await site.order(command, request, body))

    @app.post("/api/stations/{station}/recipe", summary="Change a station's recipe")
    @needs(Role.OPERATOR)
    async def change_recipe(station: str, body: Changeover, request: Request) -> Done:
        return await order(
            ChangeRecipe, request, body, command="recipe", station=station, recipe=body.recipe
        )

    @app.post("/api/stations/{station}/reset-drift", summary="Take how it is now as its baseline")
    @needs(Role.ENGINEER)
    async def reset_drift(station: str, body: Signed, request: Request) -> Done:
        return await order(ResetDrift, request, body, station=station)

    @app.post("/api/models/{name}/retrain", summary="Start to retrain from reviewed frames")
    @needs(Role.ENGINEER)
    async def retrain(name: str, body: Signed, request: Request) -> Done:
        return await order(Retrain, request, body, model=name)

    @app.post("/api/models/{name}/cancel-retrain", summary="End the retrain that is running")
    @needs(Role.ENGINEER)
    async def cancel_retrain(name: str, body: Signed, request: Request) -> Done:
        return await order(CancelRetrain, request, body, model=name)

    @app.post("/api/models/{name}/shadow", summary="Run a version beside the active one")
    @needs(Role.ENGINEER)
    async def shadow(name: str, body: Version, request: Request) -> Done:
        return await order(Shadow, request, body, model=f"{name}@{body.version}")

    @app.post("/api/models/{name}/end-shadow", summary="End the shadow")
    @needs(Role.ENGINEER)
    async def end_shadow(name: str, body: Ending, request: Request) -> Done:
        return await order(EndShadow, request, body, model=name, version=body.version)

    @app.post("/api/models/{name}/promote", summary="Make a version active")
    @needs(Role.ENGINEER)
    async def promote(name: str, body: Promotion, request: Request) -> Done:
        model = f"{name}@{body.version}"
        terms = body.model_dump(exclude={"by", "version"})
        return await order(Promote, request, body, command="promote", model=model, **terms)

    @app.post("/api/models/{name}/rollback", summary="Undo the last promotion")
    @needs(Role.ENGINEER)
    async def roll_back(name: str, body: GoingBack, request: Request) -> Done:
        terms = body.model_dump(exclude={"by"})
        return await order(Rollback, request, body, command="rollback", model=name, **terms)

    @app.get("/api/changes", summary="Who changed what, newest first")
    @needs(Role.VIEWER)
    def changes() -> list[Change]:
        with reading(home) as journal:
            found = [Change(**dict(each)) for each in journal.changes(_SHOWN)]
        for name in registry.names():
            record = registry.record(name)
            for added in (each for each in record.versions if each.by):
                said = f"{name}@{added.version} was added"
                said += ", and is active" if added is record.versions[0] else ""
                found.append(Change(at=added.added_at, by=added.by, command="add", message=said))
            for it in record.changes:
                said = _DEEDS[it.action].format(f"{name}@{it.version}")
                found.append(
                    Change(at=it.at, by=it.by, command=it.action, message=said, despite=it.despite)
                )
        return sorted(found, key=lambda change: change.at, reverse=True)[:_SHOWN]
