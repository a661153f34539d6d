"""`train` and `models`: what goes into the registry, and which version is active."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linelens.base.errors import LinelensError
from linelens.cli import learning
from linelens.cli.options import AsJson, InspectorName, pairs
from linelens.cli.output import echo_table
from linelens.plugin.discovery import Plugins

if TYPE_CHECKING:
    from linelens.models.bundle import Bundle
    from linelens.models.registry import Registry, StoredModel
    from linelens.plugin.inspector import Inspector

app = typer.Typer(help="List, add, shadow, promote and roll back models.")
app.command()(learning.shadow)
app.command()(learning.dataset)
NewName = Annotated[str, typer.Option("--name", help="The model to add a version to.")]


def train(
    inspector: InspectorName,
    dataset: Annotated[Path, typer.Argument(help="A dataset's root, or its training folder.")],
    name: NewName,
    options: Annotated[
        list[str] | None, typer.Option("--set", metavar="K=V", help="An option of the trainer.")
    ] = None,
    coreset: Annotated[
        bool, typer.Option(help="Put a sample of the pictures in the bundle, for `retrain`.")
    ] = True,
) -> None:
    """Train a new version of a model on a folder of pictures."""
    from linelens.learning.training import train_bundle

    kind = Plugins().inspector(inspector)
    _registry().check_accepts(name, kind.name)
    with tempfile.TemporaryDirectory(prefix="linelens-") as out:
        _add(name, train_bundle(kind, dataset, Path(out), pairs(options), coreset))


@app.command("list")
def list_models(
    name: Annotated[str | None, typer.Argument(help="Only this model.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show every version, and which is active."""
    registry = _registry()
    rows: list[dict[str, Any]] = [
        {"name": record.name, "inspector": record.inspector}
        | version.model_dump(mode="json")
        | {"active": version.version == record.active, "shadow": version.version == record.shadow}
        | {"changes": [c.model_dump(mode="json") for c in record.changes_of(version.version)]}
        for record in map(registry.record, [name] if name else registry.names())
        for version in record.versions
    ]
    if as_json:
        typer.echo(json.dumps(rows))
    elif not rows:
        typer.echo("There are no models yet. `linelens train` and `linelens models add` make one.")
    else:
        echo_table(
            ("model", "state", "inspector", "added", "sha256", "promoted by"),
            (
                (
                    f"{row['name']}@{row['version']}",
                    "active" if row["active"] else "shadow" if row["shadow"] else "",
                    row["inspector"],
                    row["added_at"],
                    row["sha256"][:12],
                    ", ".join(c["by"] or "?" for c in row["changes"] if c["action"] == "promote"),
                )
                for row in rows
            ),
        )


@app.command()
def add(
    path: Annotated[
        Path,
        typer.Argument(help="A bundle's folder, or the short manifest of your own ONNX model."),
    ],
    name: NewName,
) -> None:
    """Add a bundle, or a model trained elsewhere, as a new version."""
    from linelens.data.toml import read_table
    from linelens.models.bundle import Bundle

    manifest = _find_manifest(path)
    description = read_table(manifest)
    if "files" in description:
        _store(name, Bundle.open(manifest.parent))
        return
    if not isinstance(inspector := description.pop("inspector", None), str):
        raise LinelensError(f'{manifest}: say what the model is for, as in inspector = "NAME"')
    kind = Plugins().inspector(inspector)
    with tempfile.TemporaryDirectory(prefix="linelens-") as out:
        _store(name, kind.adopt(description, manifest.parent, Path(out)))


@app.command()
def promote(
    model: Annotated[str, typer.Argument(metavar="NAME@VERSION", help="The version to promote.")],
    confirm: Annotated[
        bool, typer.Option("--confirm", help="Even if the replay speaks against it.")
    ] = False,
) -> None:
    """Replay kept frames through a version, and make it active. A running engine swaps to it."""
    from linelens.base.home import home_folder
    from linelens.learning.promotion import check_promotion

    registry = _registry()
    if "@" not in model:
        newest = registry.record(model).versions[-1].version
        raise LinelensError(f"say which version, as in {model}@{newest}")
    stored = registry.find(model)
    _prove_stored(stored)
    check = check_promotion(home_folder(), stored.ref)
    try:
        check.require(confirm)
    except LinelensError as error:
        raise LinelensError(f"{error}. To promote it all the same, add --confirm") from None
    if check.warning:
        typer.echo(check.warning, err=True)
    registry.promote(stored.ref, learning.user(), check.warning, check.active)
    learning.announce("promote", f"{stored.ref} is active")
    typer.echo(f"{stored.ref} is active")


@app.command()
def rollback(name: Annotated[str, typer.Argument(help="A model in the registry.")]) -> None:
    """Go back to the version that was active before."""
    registry = _registry()
    _prove_stored(before := registry.previous(name))
    registry.rollback(name, learning.user(), to=before.ref.version)
    learning.announce("rollback", f"{before.ref} is active")
    typer.echo(f"{before.ref} is active")


def _registry() -> Registry:
    from linelens.base.home import home_folder
    from linelens.models.registry import Registry

    return Registry(home_folder())


def _find_manifest(path: Path) -> Path:
    if not path.exists():
        raise LinelensError(f"{path}: no such file or folder")
    if path.is_file() and path.suffix.lower() != ".onnx":
        return path
    folder, stem = (path, "model") if path.is_dir() else (path.parent, path.stem)
    names = [f"{base}.{suffix}" for base in (stem, "manifest") for suffix in ("toml", "json")]
    for name in names:
        if (folder / name).is_file():
            return folder / name
    raise LinelensError(
        f"{path} needs a manifest: write {folder / names[0]} (see docs/guides/models.md)"
    )


def _prove(bundle: Bundle) -> Inspector[Any, Any]:
    from linelens.inspection.loading import load_inspector

    kind = Plugins().inspector(bundle.manifest.inspector)
    return load_inspector(kind, bundle)


def _prove_stored(model: StoredModel) -> None:
    try:
        _prove(model.open())
    except LinelensError as error:
        raise LinelensError(f"{model.ref} is refused: {error}") from None


def _store(name: str, bundle: Bundle) -> None:
    _prove(bundle)
    _add(name, bundle)


def _add(name: str, bundle: Bundle) -> None:
    registry = _registry()
    ref = registry.add(name, bundle, learning.user()).ref
    learning.announce("add", f"{ref} was added")
    if registry.record(name).active == ref.version:
        typer.echo(f"{ref} is active")
    else:
        typer.echo(f"{ref} is stored. To use it: linelens models promote {ref}")
