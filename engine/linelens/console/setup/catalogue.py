"""The inspectors and sources that are installed, as the page offers them."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from linelens.base.errors import LinelensError
from linelens.config.stations import BarcodeConfig, RecipeConfig, StationConfig
from linelens.console.setup.forms import about, form_of
from linelens.models.bundle import Bundle
from linelens.models.registry import Registry
from linelens.plugin.discovery import Plugins
from linelens.plugin.source import Source

_OWN_FORMS: dict[str, tuple[type[BaseModel], tuple[str, ...]]] = {
    "station": (StationConfig, ("deadline_ms", "mode", "check_frozen")),
    "recipe": (RecipeConfig, ("boards", "skip_marked", "code")),
    "barcode": (BarcodeConfig, ("pattern", "on", "view")),
}


def catalogue(plugins: Plugins, home: Path) -> dict[str, Any]:
    inspectors = {
        name: {
            "about": about(kind),
            "settings": form_of(kind.Settings),
            "expect": form_of(kind.Expect, kind.file_keys),
            "needs_expectation": kind.needs_expectation,
            "takes_a_model": bool(kind.shipped_model or kind.trainer or kind.learns_from),
            "takes_regions": kind.input != "grid",
            "models": _models(name, kind.shipped_model, Registry(home)),
        }
        for name, kind in sorted(plugins.inspectors.items())
    }
    sources = {
        name: {
            "about": about(kind),
            "settings": form_of(kind.Settings),
            "discovers": overrides(kind, "discover"),
        }
        for name, kind in sorted(plugins.sources.items())
    }
    own = {
        name: [it for it in form_of(model) if it.name in keys]
        for name, (model, keys) in _OWN_FORMS.items()
    }
    return {"inspectors": inspectors, "sources": sources, **own}


def overrides(kind: type[Source[Any]], method: str) -> bool:
    return next(each for each in kind.__mro__ if method in vars(each)) is not Source


def _models(inspector: str, shipped: Path | None, registry: Registry) -> dict[str, list[str]]:
    """The classes of each. The shipped one has no name."""
    found: dict[str, list[str]] = {}
    for name in ["", *registry.names()]:
        with suppress(LinelensError):
            if not name and shipped:
                found[name] = list(Bundle.open(shipped).manifest.labels)
            elif name and (model := registry.find(name)).inspector == inspector:
                found[name] = list(model.manifest.labels if model.manifest else ())
    return found
