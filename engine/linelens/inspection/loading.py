"""Loads an inspector, and proves it before it may decide anything."""

from collections.abc import Mapping
from typing import Any

from linelens.base.errors import LinelensError, describe
from linelens.base.validation import validate
from linelens.data.grids import decode_grid
from linelens.imaging.pictures import decode_file
from linelens.models.bundle import Bundle, Golden
from linelens.plugin.inspector import Inspector, Sample

# Room for another processor's arithmetic, not for another preprocessing.
GOLDEN_TOLERANCE = 0.02


def load_inspector(
    kind: type[Inspector[Any, Any]],
    bundle: Bundle | None,
    settings: Mapping[str, Any] | None = None,
) -> Inspector[Any, Any]:
    """An inspector whose model is whole, and answers its golden samples as it should."""
    try:
        if bundle is not None:
            bundle.check()
        inspector = kind(bundle, validate(kind.Settings, settings or {}, "settings"))
        if bundle is not None and bundle.manifest.golden:
            # Golden answers hold for the default settings, where the inspector has such.
            has_defaults = not any(f.is_required() for f in kind.Settings.model_fields.values())
            plain = kind(bundle, kind.Settings()) if settings and has_defaults else inspector
            for golden in bundle.manifest.golden:
                _check_golden(plain, bundle, golden)
    except LinelensError:
        raise
    except Exception as error:
        raise LinelensError(f"{kind.name} could not load: {describe(error)}") from error
    return inspector


def _check_golden(inspector: Inspector[Any, Any], bundle: Bundle, golden: Golden) -> None:
    files = {view: bundle.read(name) for view, name in golden.views.items()}
    expect = validate(inspector.Expect, golden.expect)
    if (bundle.manifest.input or inspector.input) == "grid":
        sample = Sample({}, expect, {view: decode_grid(data) for view, data in files.items()})
    else:
        enough = inspector.enough_pixels
        views = {view: decode_file(data, enough).picture for view, data in files.items()}
        sample = Sample(views, expect)
    (report,) = inspector.inspect([sample])
    for index, wanted in enumerate(golden.findings):
        got = report.findings[index] if index < len(report.findings) else None
        if (
            got is None
            or (got.label, got.text) != (wanted.label, wanted.text)
            or abs((got.confidence or 0) - (wanted.confidence or 0)) > GOLDEN_TOLERANCE
        ):
            answer = f"{got.text or got.label} at {got.confidence}" if got else "nothing"
            raise LinelensError(
                f"the golden sample {', '.join(golden.views.values())} should give "
                f"{wanted.text or wanted.label} at {wanted.confidence}, but gave {answer}"
            )
