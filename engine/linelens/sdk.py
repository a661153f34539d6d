"""Every name that a plugin needs.

Names are imported on first use, so that a plugin which only registers its hooks keeps
`linelens --help` quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from linelens.errors import BadExpectation, LinelensError, suggest
from linelens.hookspecs import hookimpl

SDK_VERSION = 1
"""Rises when a plugin that was written for the version before may no longer work."""

if TYPE_CHECKING:
    from linelens.bundle import Bundle, Golden, Manifest, onnx_session
    from linelens.bus.addresses import is_exposed
    from linelens.camera import Camera, CameraSettings, Capture
    from linelens.config.values import Secret
    from linelens.datasets import Example, find_examples, read_classes, split_folders
    from linelens.evaluation import ClassScore, Evaluation, Plot, named_class, score_classes
    from linelens.grids import Grid, decode_grid
    from linelens.inspector import Inspector, Judge, NoOptions, Report, Sample
    from linelens.labels import find_label
    from linelens.named_files import NamedFile
    from linelens.pictures import Picture, Undecodable, decode_file, encode_picture, read_picture
    from linelens.plugins import find_inspector, find_scene
    from linelens.quality import Quality, QualityLimits, halve, resize
    from linelens.scene import Scene, Shot
    from linelens.sink import Sink
    from linelens.source import Feed, Source
    from linelens.tables import LabelledFile, read_labels
    from linelens.validation import read_table, validate
    from linelens_contracts import Finding, Outcome, Result, Verdict
else:
    _HOMES = {
        "linelens.bundle": ("Bundle", "Golden", "Manifest", "onnx_session"),
        "linelens.bus.addresses": ("is_exposed",),
        "linelens.camera": ("Camera", "CameraSettings", "Capture"),
        "linelens.config.values": ("Secret",),
        "linelens.datasets": ("Example", "find_examples", "read_classes", "split_folders"),
        "linelens.evaluation": ("ClassScore", "Evaluation", "Plot", "named_class", "score_classes"),
        "linelens.grids": ("Grid", "decode_grid"),
        "linelens.inspector": ("Inspector", "Judge", "NoOptions", "Report", "Sample"),
        "linelens.labels": ("find_label",),
        "linelens.named_files": ("NamedFile",),
        "linelens.pictures": (
            "Picture",
            "Undecodable",
            "decode_file",
            "encode_picture",
            "read_picture",
        ),
        "linelens.plugins": ("find_inspector", "find_scene"),
        "linelens.quality": ("Quality", "QualityLimits", "halve", "resize"),
        "linelens.scene": ("Scene", "Shot"),
        "linelens.sink": ("Sink",),
        "linelens.source": ("Feed", "Source"),
        "linelens.tables": ("LabelledFile", "read_labels"),
        "linelens.validation": ("read_table", "validate"),
        "linelens_contracts": ("Finding", "Outcome", "Result", "Verdict"),
    }

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(module), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "SDK_VERSION", "BadExpectation", "Bundle", "Camera", "CameraSettings", "Capture", "ClassScore",
    "Evaluation", "Example", "Feed", "Finding", "Golden", "Grid", "Inspector", "Judge",
    "LabelledFile", "LinelensError", "Manifest", "NamedFile", "NoOptions", "Outcome", "Picture",
    "Plot", "Quality", "QualityLimits", "Report", "Result", "Sample", "Scene", "Secret", "Shot",
    "Sink", "Source", "Undecodable", "Verdict", "decode_file", "decode_grid", "encode_picture",
    "find_examples", "find_inspector", "find_label", "find_scene", "halve", "hookimpl",
    "is_exposed", "named_class", "onnx_session", "read_classes", "read_labels", "read_picture",
    "read_table", "resize", "score_classes", "split_folders", "suggest", "validate",
]  # fmt: skip
