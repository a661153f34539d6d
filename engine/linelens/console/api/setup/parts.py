"""The parts that a model knows, and edits of them. These routes change nothing by themselves."""

from dataclasses import asdict
from typing import Any

from fastapi import FastAPI, Response
from pydantic import BaseModel, Field

from linelens.base.roles import Role
from linelens.base.validation import validate
from linelens.console.access.routes import needs
from linelens.console.api.frames import picture_response
from linelens.console.link import Denied
from linelens.console.pictures import encoded
from linelens.console.site import Site
from linelens.models.bundle import Bundle
from linelens.models.registry import Registry
from linelens.plugin.teacher import Layout, LayoutEdit

_FULL_PIXELS = 6000


class Question(BaseModel, extra="forbid"):
    settings: dict[str, Any] = Field({}, description="Those of the inspection.")
    edit: LayoutEdit | None = None
    written_for: str | None = Field(None, description="The model that had these settings before.")


def add(app: FastAPI, site: Site) -> None:
    registry = Registry(site.home)

    def layout_of(bundle: Bundle, settings: dict[str, Any]) -> Layout | None:
        kind = site.plugins.inspector(bundle.manifest.inspector)
        return site.setup.benches.teacher(kind.name).layout(
            bundle, validate(kind.Settings, settings)
        )

    @app.post("/api/setup/models/{model}/parts", summary="Its parts and coverage, after an edit")
    @needs(Role.ENGINEER, most_bytes=1 << 20)
    def parts(model: str, body: Question) -> dict[str, Any]:
        """With the `settings` for the configuration. `parts` is null if the model knows none."""
        bundle, settings = registry.find(model).open(), body.settings
        teacher = site.setup.benches.teacher(bundle.manifest.inspector)
        if body.written_for:
            settings = teacher.carried_over(
                registry.find(body.written_for).open(), bundle, settings
            )
        if body.edit:
            settings = teacher.edit(bundle, settings, body.edit)
        answer = {"settings": settings, "labels": bundle.manifest.labels, "sha256": bundle.sha256}
        if (layout := layout_of(bundle, settings)) is None:
            return answer | {"parts": None}
        shown = {"masks": layout.masks, "warnings": layout.warnings, "notes": layout.notes}
        return answer | shown | {"parts": [asdict(each) for each in layout.parts]}

    @app.get(
        "/api/setup/models/{model}/board", summary="The board of its parts", response_class=Response
    )
    @needs(Role.ENGINEER)
    def board(model: str) -> Response:
        if (layout := layout_of(registry.find(model).open(), {})) is None:
            raise Denied("not-found", f"{model} knows no board")
        return picture_response(encoded(layout.picture, 1, _FULL_PIXELS))
