"""One recipe in one file, with all that it needs to give the same verdicts on another line.

models/SHA256/   each model that it uses, also a shipped one
files/N/         its references, and the files that its expectations name
material/        the photos and designs that it was taught from in the console
"""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any

from pydantic import BaseModel

from linelens.archives.archive import Writer, files_under
from linelens.archives.backup import UPLOADS
from linelens.base.errors import LinelensError
from linelens.base.named_files import named_path
from linelens.config.stations import BarcodeConfig, RecipeConfig
from linelens.config.values import Positive
from linelens.inspection.plans import Planner
from linelens.models.bundle import MANIFEST
from linelens.plugin.discovery import Plugins
from linelens_contracts import ModelRef
from linelens_contracts.topics import Name

Table = dict[str, Any]


class About(BaseModel):
    engine: str
    station: Name
    name: Name
    deadline_ms: Positive
    recipe: Table
    """As in a configuration, but each file is named as in the archive."""
    models: dict[str, ModelRef]
    """By inspection."""


def export_product(file: IO[bytes], planner: Planner, station: str, name: str, by: str) -> About:
    planner.check_has(station, name)
    config, settings = planner.config, planner.config.stations[station]
    if problem := (plan := planner.plan(station, name)).problem:
        raise LinelensError(problem)
    own = settings.all_recipes[name]
    unstated = BarcodeConfig() if plan.reads_codes else None  # Some recipe has a `code`.
    own = own.model_copy(update={"barcode": own.barcode or settings.barcode or unstated})
    recipe = own.model_dump(
        mode="json", include={*RecipeConfig.model_fields}, exclude_defaults=True
    )
    with closing(Writer(file, "product", by)) as archive:
        members: dict[Path, str] = {}
        for holder, key in named_files(recipe, planner.plugins):
            if not (path := named_path(config.folder, holder[key])).is_file():
                raise LinelensError(f"the recipe names {path}, and there is no such file")
            holder[key] = members.setdefault(path, f"files/{len(members)}/{path.name}")
            archive.add(holder[key], path)
        for model in filter(None, (step.model for step in plan.steps)):
            (bundle := model.open()).check()
            for each in (MANIFEST, *bundle.manifest.files):
                archive.add(f"models/{bundle.sha256}/{each}", bundle.folder / each)
        for path in files_under(folder := config.folder / material_folder(station, name)):
            if "teaching" not in (inner := path.relative_to(folder)).parts[1:2]:
                archive.add(f"material/{inner.as_posix()}", path, packed=True)
        about = About(
            engine=config.engine,
            station=station,
            name=name,
            deadline_ms=settings.deadline_ms,
            recipe=recipe,
            models={step.name: step.model.ref for step in plan.steps if step.model},
        )
        archive.finish(about)
    return about


def material_folder(station: str, recipe: str) -> Path:
    return Path(UPLOADS, station, "products", recipe)


def named_files(recipe: Table, plugins: Plugins) -> Iterator[tuple[Table, str]]:
    """Each table and key in a valid recipe that holds the name of a file."""
    if isinstance(reference := recipe.get("reference"), dict):
        yield from ((reference, view) for view in reference)
    elif reference:
        yield recipe, "reference"
    for inspection in recipe["inspections"].values():
        expect, keys = (
            inspection.get("expect", {}),
            plugins.inspector(inspection["inspector"]).file_keys,
        )
        yield from ((expect, key) for key in keys if isinstance(expect.get(key), str))
