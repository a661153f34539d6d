"""The inspector that gave a verdict, loaded here so that it can explain it. It decides nothing."""

import json
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

from linelens.base.errors import LinelensError, describe
from linelens.base.validation import validate
from linelens.inspection.steps import SHIPPED_VERSION, find_model
from linelens.models.registry import Registry, StoredModel
from linelens.plugin.discovery import Plugins
from linelens.plugin.inspector import Inspector
from linelens_contracts import ModelRef, Verdict

_LOADED = 6


class Inspectors:
    """Loading is slow, so call it on a thread."""

    def __init__(self, home: Path, plugins: Plugins) -> None:
        self.plugins = plugins
        self.lock = threading.RLock()
        """Hold it to use an inspector, which need not be safe for threads."""
        self._home = home
        self._loaded = lru_cache(_LOADED)(self._load)

    def kind(self, verdict: Verdict) -> type[Inspector[Any, Any]] | None:
        with self.lock:
            return self.plugins.inspectors.get(verdict.inspector)

    def of(self, verdict: Verdict) -> Inspector[Any, Any]:
        """Raises `LinelensError` if its plugin or its model is gone."""
        settings = json.dumps(verdict.settings or {})
        with self.lock:
            return self._loaded(verdict.inspector, verdict.model, settings)

    def classes(self, verdict: Verdict) -> list[str]:
        kind = self.kind(verdict)
        model = self._model(kind, verdict.model) if kind and kind.learns_from == "classes" else None
        return model.open().manifest.labels if model else []

    def _load(self, name: str, ref: ModelRef | None, settings: str) -> Inspector[Any, Any]:
        kind = self.plugins.inspector(name)
        model = self._model(kind, ref)
        try:
            return kind(
                model.open() if model else None, validate(kind.Settings, json.loads(settings))
            )
        except Exception as error:
            raise LinelensError(f"{name} could not load: {describe(error)}") from error

    def _model(self, kind: type[Inspector[Any, Any]], ref: ModelRef | None) -> StoredModel | None:
        reference = str(ref) if ref and ref.version != SHIPPED_VERSION else None
        model = find_model(kind, reference, Registry(self._home))
        if reference and model and model.ref != ref:
            raise LinelensError(f"{ref} is another model now")
        return model
