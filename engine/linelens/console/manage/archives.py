"""Backups, and products that go to another line. The work is imported on first use."""

import tempfile
import time
from asyncio import to_thread
from collections.abc import Callable
from functools import partial
from typing import IO, Annotated, Any

from fastapi import FastAPI, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from linelens.base.changes import note_change
from linelens.base.roles import Role
from linelens.console.access.routes import needs, require
from linelens.console.link import Denied
from linelens.console.manage.transfers import BODY, download, receive
from linelens.console.site import Done, Signed, Site

_UPLOADED = "the file"


class Backing(Signed):
    pictures: bool = Field(True, description="With the kept pictures.")


class Importing(Signed):
    name: str | None = Field(None, description="For the recipe, if it is not to keep its own.")
    replace: bool = Field(False, description="Replace a recipe of that name.")


class Imported(BaseModel):
    message: str
    notes: list[str] = Field(description="What to see to before it runs.")


def add(app: FastAPI, site: Site) -> None:
    home, config = site.home, site.start.config

    def written(write: Callable[[IO[bytes]], object], name: str) -> StreamingResponse:
        """Whole before its first byte is sent, so that a fault is a refusal and not half a file."""
        try:
            file = tempfile.TemporaryFile(dir=home)  # noqa: SIM115 - the response closes it.
            write(file)
        except OSError as error:
            raise Denied("refused", f"cannot make {name}: {error}") from None
        return download(file, name)

    @app.get("/api/backup", summary="Make a backup", response_class=StreamingResponse)
    @needs(Role.ADMIN)
    def backup(wanted: Annotated[Backing, Query()], request: Request) -> StreamingResponse:
        from linelens.archives.backup import make_backup

        by = request.scope.get("user") or wanted.by or "the console"

        def write(file: IO[bytes]) -> None:
            named = config if config.exists() else None
            make_backup(file, home, home, named, by, running=True, pictures=wanted.pictures)
            note_change(home, by, "backup", "a backup was downloaded")

        return written(write, f"linelens-backup-{time.strftime('%Y%m%d-%H%M%S')}.zip")

    @app.post("/api/restore", summary="Restore a backup, and restart", openapi_extra=BODY)
    @needs(Role.ADMIN, large_body=True)
    async def restore(signed: Annotated[Signed, Query()], request: Request) -> Done:
        """The engine finishes its open frames, and starts again from the backup."""
        from linelens.archives.archive import MOST_BYTES, scratch
        from linelens.archives.restore import Restore, prepare

        by = site.operator(request, signed)
        with scratch(home) as work:
            await receive(request, file := work / "upload", MOST_BYTES["backup"])
            plan = await to_thread(prepare, file, work, config, False, by, _UPLOADED)
            if plan.hindrance:  # The line would stop, and there would be no console to mend it in.
                problem = f"the engine could not start from this backup: {plan.hindrance}"
                raise Denied("bad-archive", f"{problem}. Nothing was changed")
            await to_thread(file.unlink)
            return Done(message=await site.order(Restore(folder=str(work)), request, signed))

    @app.get(
        "/api/stations/{station}/recipes/{recipe}/export",
        summary="A product as one file",
        response_class=StreamingResponse,
    )
    @needs(Role.ENGINEER)
    def export(station: str, recipe: str, request: Request) -> StreamingResponse:
        from linelens.archives.products import export_product
        from linelens.console.setup.vetting import has_secrets
        from linelens.inspection.plans import Planner

        by, planner = request.scope.get("user") or "the console", Planner.of(config, home)
        planner.check_has(station, recipe)
        own = planner.config.stations[station].all_recipes[recipe]
        if has_secrets(own.model_dump(include={"inspections"}), planner.plugins):
            require(request, Role.ADMIN)
        write = partial(export_product, planner=planner, station=station, name=recipe, by=by)
        return written(write, f"{station}-{recipe}.zip")

    @app.post("/api/stations/{station}/import", summary="Add a product", openapi_extra=BODY)
    @needs(Role.ENGINEER, large_body=True)
    async def import_product(
        station: str, wanted: Annotated[Importing, Query()], request: Request
    ) -> Imported:
        from linelens.archives.archive import MOST_BYTES, scratch
        from linelens.archives.importing import Import
        from linelens.console.setup.checks import open_store
        from linelens.console.setup.vetting import vetted

        def vet(recipe: dict[str, Any], whole: dict[str, Any]) -> None:
            vetted(recipe, {}, site.plugins, site.setup.places(station, whole))

        by = site.operator(request, wanted)
        with scratch(home) as work:
            await receive(request, file := work / "upload", MOST_BYTES["product"])

            def run() -> list[str]:
                job = Import(config, home, station, by, wanted.name, wanted.replace, vet=vet)
                return job.run(file, _UPLOADED, open_store)

            message, *notes = await to_thread(run)
        return Imported(message=message, notes=notes)
