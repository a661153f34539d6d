"""How the line's models stand. Learning is imported when it is used: it needs the plugins."""

from typing import Any

from fastapi import FastAPI

from linelens.console.site import Site
from linelens.journal.reads import reading
from linelens.journal.reviews import in_force
from linelens.models.registry import Registry

_REVIEWS_READ = 1000


def add(app: FastAPI, site: Site) -> None:
    @app.get("/api/models", summary="The line's models, with their versions and labels")
    def models() -> list[dict[str, Any]]:
        """`new_labels` are those that operators have given, and the active version lacks."""
        from linelens.learning.subjects import subjects

        with reading(site.home) as journal:  # A label that was mistyped and undone is not offered.
            given = in_force(journal.latest_reviews(_REVIEWS_READ))
        found = []
        for subject in subjects(site.home):
            places = {(place.station, place.inspection) for place in subject.inspections}
            labels = {
                it.label for it in given if it.label and (it.station, it.inspection) in places
            }
            new = sorted(labels.difference(subject.labels))
            found.append(subject.model_dump(mode="json") | {"new_labels": new})
        return found

    @app.get("/api/retraining", summary="The latest retrain, if there was one")
    def latest_retraining() -> dict[str, Any] | None:
        from linelens.learning.retrain.control import retraining

        job = retraining(site.home)
        return job.model_dump(mode="json", exclude={"process", "earlier"}) if job else None

    @app.get("/api/models/{name}/comparison", summary="Where its shadow disagrees with it")
    def comparison(name: str) -> dict[str, Any]:
        from linelens.learning.shadow_report import compare_shadow

        return compare_shadow(site.home, name).model_dump(mode="json")

    @app.get("/api/models/{name}/warning", summary="What speaks against promoting a version")
    def warning(name: str, version: int) -> str | None:
        from linelens.learning.evidence import promotion_warning

        return promotion_warning(site.home, Registry(site.home).find(f"{name}@{version}").ref)
