"""Changes to recipes and models, and the record of who made them.

Learning needs the plugins, which are slow to import, so that is done on a thread when it is used.
"""

import os
from asyncio import to_thread
from datetime import UTC, datetime

from fastapi import FastAPI, Request
from pydantic import BaseModel, Field

from linelens.base.validation import validate
from linelens.console.protocol import Order, Record
from linelens.console.site import Signed, Site
from linelens.models.registry import Registry
from linelens_contracts.commands import AnyCommand, ChangeRecipe, Promote, Rollback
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


class Done(BaseModel):
    message: str


class Change(BaseModel):
    at: Timestamp
    by: str | None
    command: str
    message: str
    despite: str | None = Field(default=None, description="The warning that was confirmed.")


def add(app: FastAPI, site: Site) -> None:
    home, registry = site.home, Registry(site.home)

    async def order(kind: type[AnyCommand], by: str, **fields: object) -> Done:
        command = validate(kind, {"id": f"console-{os.urandom(8).hex()}", **fields})
        return Done(message=await site.engine.ask(Order(command, by)))

    async def recorded(by: str, command: str, message: str) -> Done:
        await site.engine.ask(Record(by, command, message))
        return Done(message=message)

    @app.post("/api/stations/{station}/recipe", summary="Change a station's recipe")
    async def change_recipe(station: str, body: Changeover, request: Request) -> Done:
        by = site.operator(request, body)
        return await order(ChangeRecipe, by, command="recipe", station=station, recipe=body.recipe)

    @app.post("/api/stations/{station}/reset-drift", summary="Take how it is now as its baseline")
    async def reset_drift(station: str, body: Signed, request: Request) -> Done:
        def reset() -> None:
            from linelens.learning.drift.resets import reset_drift

            reset_drift(home, station)

        by = site.operator(request, body)
        await to_thread(reset)
        return await recorded(by, "reset-drift", f"{station} takes a new baseline for drift")

    @app.post("/api/models/{name}/retrain", summary="Start to retrain from reviewed frames")
    async def retrain(name: str, body: Signed, request: Request) -> Done:
        def start() -> None:
            from linelens.learning.retrain.control import start_retraining

            start_retraining(home, name, by)

        by = site.operator(request, body)
        await to_thread(start)
        return await recorded(by, "retrain", f"a retrain of {name} has started")

    @app.post("/api/models/{name}/shadow", summary="Run a version beside the active one")
    def shadow(name: str, body: Version, request: Request) -> Done:
        model = registry.find(f"{name}@{body.version}").ref
        registry.shadow(model, site.operator(request, body))
        return Done(message=_DEEDS["shadow"].format(model))

    @app.post("/api/models/{name}/end-shadow", summary="End the shadow")
    def end_shadow(name: str, body: Signed, request: Request) -> Done:
        registry.end_shadow(name, site.operator(request, body))
        return Done(message=f"{name} has no shadow now")

    @app.post("/api/models/{name}/promote", summary="Make a version active")
    async def promote(name: str, body: Promotion, request: Request) -> Done:
        by, model = site.operator(request, body), f"{name}@{body.version}"
        return await order(Promote, by, command="promote", model=model, confirm=body.confirm)

    @app.post("/api/models/{name}/rollback", summary="Undo the last promotion")
    async def roll_back(name: str, body: Signed, request: Request) -> Done:
        return await order(Rollback, site.operator(request, body), command="rollback", model=name)

    @app.get("/api/changes", summary="Who changed what, newest first")
    def changes() -> list[Change]:
        with site.index.reading(fresh=False) as database:
            query = "SELECT at, by, command, message FROM changes ORDER BY id DESC LIMIT ?"
            found = [
                Change(at=datetime.fromtimestamp(at, UTC), by=by, command=command, message=message)
                for at, by, command, message in database.execute(query, (_SHOWN,))
            ]
        for name in registry.names():
            for it in registry.record(name).changes:
                said = _DEEDS[it.action].format(f"{name}@{it.version}")
                found.append(
                    Change(at=it.at, by=it.by, command=it.action, message=said, despite=it.despite)
                )
        return sorted(found, key=lambda change: change.at, reverse=True)[:_SHOWN]
