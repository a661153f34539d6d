"""How the line's models stand. Learning is imported when it is used: it needs the plugins."""

from typing import Any

from fastapi import FastAPI

from linelens.console.site import Site
from linelens.models.registry import Registry

_GIVEN_LABELS = """
SELECT DISTINCT station, inspection, json_extract(CAST(body AS TEXT), '$.label') AS label
FROM (
    -- The last word on each, so that a label which was mistyped and undone is not offered.
    SELECT station, inspection, body, max(id)
    FROM (SELECT * FROM verdicts WHERE role = 'operator' ORDER BY id DESC LIMIT 1000)
    GROUP BY result, inspection
)
WHERE label IS NOT NULL ORDER BY label
"""


def add(app: FastAPI, site: Site) -> None:
    @app.get("/api/models", summary="The line's models, with their versions and labels")
    def models() -> list[dict[str, Any]]:
        """`new_labels` are those that operators have given, and the active version lacks."""
        from linelens.learning.subjects import subjects

        with site.index.reading(fresh=False) as database:
            given = database.execute(_GIVEN_LABELS).fetchall()
        found = []
        for subject in subjects(site.home):
            places = {(place.station, place.inspection) for place in subject.inspections}
            labels = dict.fromkeys(row[2] for row in given if row[:2] in places)
            new = [label for label in labels if label not in subject.labels]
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
