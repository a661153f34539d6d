"""The revisions of the configuration file, and going back to one."""

from contextlib import suppress
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request
from pydantic import Field

from linelens.base.errors import LinelensError
from linelens.base.roles import Role
from linelens.console.access.routes import needs, require
from linelens.console.api.setup.stations import Saved
from linelens.console.link import Denied
from linelens.console.site import Signed, Site

_PAGE = 30
_NEVER_RESTORED = ("console",)
"""Or a user who has left would be let in again."""


class Restoring(Signed):
    base: int = Field(ge=0, description="Refused unless this is the newest revision.")


def add(app: FastAPI, site: Site) -> None:
    @app.get("/api/setup/revisions", summary="Who saved the configuration, when, and what changed")
    @needs(Role.ENGINEER)
    def revisions(before: Annotated[int | None, Query(ge=0)] = None) -> list[dict[str, Any]]:
        """Newest first. `changes` is null for a revision with a mistake in it."""
        from linelens.console.setup.changes import changes

        store, found = site.setup.store, []
        store.read()
        numbers = [it for it in store.revisions.numbers() if before is None or it < before]
        for revision in filter(None, map(store.revisions.get, numbers[:_PAGE])):
            entry = revision.model_dump(include={"number", "at", "by", "note"}) | {"changes": None}
            with suppress(LinelensError):
                earlier = store.last_valid(revision.number - 1)
                entry["changes"] = changes(earlier, store.valid(revision), site.plugins)
            found.append(entry)
        return found

    def undoing(number: int) -> tuple[int, list[Any]]:
        from linelens.console.setup.changes import changes

        store = site.setup.store
        now = store.read().number
        if number < 1 or not (old := store.revisions.get(number)):
            raise Denied("not-found", f"there is no revision {number}")
        found = changes(store.last_valid(now), store.valid(old), site.plugins)
        return now, [each for each in found if each.key[0] not in _NEVER_RESTORED]

    @app.get("/api/setup/revisions/{number}", summary="What restoring a revision would change")
    @needs(Role.ENGINEER)
    def revision(number: int) -> dict[str, Any]:
        return dict(zip(("base", "changes"), undoing(number), strict=True))

    @app.post("/api/setup/revisions/{number}/restore", summary="Save an earlier revision anew")
    @needs(Role.ENGINEER)
    def restore(number: int, body: Restoring, request: Request) -> Saved:
        """`[console]` stays as it is. To change more than stations takes an admin."""
        by, (now, found) = site.operator(request, body), undoing(number)
        if any(each.key[0] != "stations" for each in found):
            require(request, Role.ADMIN)
        base = min(body.base, now)  # So that what is restored is what was just looked at.
        saved = site.setup.store.restore(number, by=by, base=base, keep=_NEVER_RESTORED)
        return Saved(revision=saved.number)
