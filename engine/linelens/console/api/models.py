"""How the line's models stand. Learning is imported when it is used: it needs the plugins."""

from typing import Any

from fastapi import FastAPI

from linelens.base.roles import Role
from linelens.console.access.routes import needs
from linelens.console.site import Site
from linelens.models.registry import Registry


def add(app: FastAPI, site: Site) -> None:
    @app.get("/api/models", summary="The line's models, with their versions and labels")
    @needs(Role.VIEWER)
    def models() -> list[dict[str, Any]]:
        """`new_labels` are those that operators have given, and the active version lacks."""
        return site.overview.models()

    @app.get("/api/retraining", summary="The latest retrain, if there was one")
    @needs(Role.VIEWER)
    def latest_retraining() -> dict[str, Any] | None:
        from linelens.learning.retrain.control import retraining

        job = retraining(site.home)
        return job.model_dump(mode="json", exclude={"process", "earlier"}) if job else None

    @app.get("/api/models/{name}/comparison", summary="Where its shadow disagrees with it")
    @needs(Role.VIEWER)
    def comparison(name: str) -> dict[str, Any]:
        from linelens.learning.shadow_report import compare_shadow

        return compare_shadow(site.home, name).model_dump(mode="json")

    @app.get("/api/models/{name}/check", summary="Replay kept frames through a version")
    @needs(Role.ENGINEER)
    def check(name: str, version: int) -> dict[str, Any]:
        """It can take two minutes. `concerns` speak against promoting it."""
        from linelens.learning.promotion import check_promotion

        model = Registry(site.home).find(f"{name}@{version}").ref
        return (found := check_promotion(site.home, model)).model_dump() | {
            "warning": found.warning
        }

    @app.get("/api/models/{name}/warning", summary="What speaks against promoting a version")
    @needs(Role.ENGINEER)
    def warning(name: str, version: int) -> str | None:
        return check(name, version)["warning"] or None
