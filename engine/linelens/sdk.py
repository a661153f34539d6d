"""Every name that a plugin needs.

Names are imported on first use, so that a plugin which only registers its hooks keeps
`linelens --help` quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from linelens.base.errors import BadExpectation, LinelensError, suggest
from linelens.plugin.hooks import SDK_VERSION, hookimpl

if TYPE_CHECKING:
    from linelens.base.idle_cores import spread
    from linelens.base.named_files import NamedFile
    from linelens.base.network.addresses import is_exposed, is_loopback, split_address
    from linelens.base.roles import Role
    from linelens.base.validation import validate
    from linelens.config.values import Secret
    from linelens.data.datasets import Example, find_examples, read_classes, split_folders
    from linelens.data.evaluation import ClassScore, Evaluation, Plot, named_class, score_classes
    from linelens.data.grids import decode_grid
    from linelens.data.labelled_files import LabelledFile, read_labels
    from linelens.data.labels import find_label
    from linelens.data.left_out import name_left_out
    from linelens.data.picture_index import PictureIndex
    from linelens.data.tables import Row, Table, decode_tables
    from linelens.data.text import decode_text, read_text
    from linelens.data.toml import read_table
    from linelens.imaging.codes.code import Code
    from linelens.imaging.codes.reading import read_codes
    from linelens.imaging.grid import Grid
    from linelens.imaging.locating.panel import PanelSearch, Place
    from linelens.imaging.locating.search import BoardSearch
    from linelens.imaging.locating.sighting import Sighting
    from linelens.imaging.pictures import (
        Picture,
        Undecodable,
        decode_file,
        encode_picture,
        read_picture,
    )
    from linelens.imaging.quality import Quality, QualityLimits, halve, resize
    from linelens.journal.export import spreadsheet_cell
    from linelens.models.bundle import Bundle, Golden, Manifest, onnx_session
    from linelens.plugin.adapter import Adapter, Event, Line, StationState, failed_boards
    from linelens.plugin.camera import Camera, CameraSettings
    from linelens.plugin.discovery import find_inspector, find_scene
    from linelens.plugin.handshake import Handshake, Shown
    from linelens.plugin.inspector import GoodPlace, Inspector, Judge, NoOptions, Report, Sample
    from linelens.plugin.page import ConsolePage
    from linelens.plugin.scene import Scene, Shot
    from linelens.plugin.sink import Sink
    from linelens.plugin.source import Capture, Feed, Source
    from linelens.plugin.teacher import (
        Adjustable,
        Landmark,
        Layout,
        LayoutEdit,
        NeedsAnchors,
        Reading,
        TaughtPart,
        Teacher,
    )
    from linelens.plugin.trainer import Trainer
    from linelens_contracts import BoardResult, Finding, Outcome, Result, Verdict
else:
    _HOMES = {
        "linelens.models.bundle": ("Bundle", "Golden", "Manifest", "onnx_session"),
        "linelens.base.network.addresses": ("is_exposed", "is_loopback", "split_address"),
        "linelens.plugin.adapter": ("Adapter", "Event", "Line", "StationState", "failed_boards"),
        "linelens.plugin.handshake": ("Handshake", "Shown"),
        "linelens.journal.export": ("spreadsheet_cell",),
        "linelens.plugin.camera": ("Camera", "CameraSettings"),
        "linelens.config.values": ("Secret",),
        "linelens.data.datasets": ("Example", "find_examples", "read_classes", "split_folders"),
        "linelens.data.evaluation": (
            "ClassScore",
            "Evaluation",
            "Plot",
            "named_class",
            "score_classes",
        ),
        "linelens.data.grids": ("decode_grid",),
        "linelens.imaging.codes.code": ("Code",),
        "linelens.imaging.codes.reading": ("read_codes",),
        "linelens.imaging.grid": ("Grid",),
        "linelens.imaging.locating.panel": ("PanelSearch", "Place"),
        "linelens.imaging.locating.search": ("BoardSearch",),
        "linelens.imaging.locating.sighting": ("Sighting",),
        "linelens.plugin.inspector": (
            "GoodPlace",
            "Inspector",
            "Judge",
            "NoOptions",
            "Report",
            "Sample",
        ),
        "linelens.data.labels": ("find_label",),
        "linelens.base.idle_cores": ("spread",),
        "linelens.base.named_files": ("NamedFile",),
        "linelens.imaging.pictures": (
            "Picture",
            "Undecodable",
            "decode_file",
            "encode_picture",
            "read_picture",
        ),
        "linelens.plugin.discovery": ("find_inspector", "find_scene"),
        "linelens.imaging.quality": ("Quality", "QualityLimits", "halve", "resize"),
        "linelens.plugin.page": ("ConsolePage",),
        "linelens.plugin.scene": ("Scene", "Shot"),
        "linelens.plugin.teacher": (
            "Adjustable",
            "Landmark",
            "Layout",
            "LayoutEdit",
            "NeedsAnchors",
            "Reading",
            "TaughtPart",
            "Teacher",
        ),
        "linelens.plugin.trainer": ("Trainer",),
        "linelens.plugin.sink": ("Sink",),
        "linelens.plugin.source": ("Capture", "Feed", "Source"),
        "linelens.data.labelled_files": ("LabelledFile", "read_labels"),
        "linelens.base.roles": ("Role",),
        "linelens.base.validation": ("validate",),
        "linelens.data.left_out": ("name_left_out",),
        "linelens.data.picture_index": ("PictureIndex",),
        "linelens.data.tables": ("Row", "Table", "decode_tables"),
        "linelens.data.text": ("decode_text", "read_text"),
        "linelens.data.toml": ("read_table",),
        "linelens_contracts": ("BoardResult", "Finding", "Outcome", "Result", "Verdict"),
    }

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(module), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "SDK_VERSION", "Adapter", "Adjustable", "BadExpectation", "BoardResult", "BoardSearch",
    "Bundle", "Camera", "CameraSettings", "Capture", "ClassScore", "Code", "ConsolePage",
    "Evaluation", "Event", "Example", "Feed", "Finding", "Golden", "GoodPlace", "Grid", "Handshake",
    "Inspector", "Judge", "LabelledFile", "Landmark", "Layout", "LayoutEdit", "Line",
    "LinelensError", "Manifest", "NamedFile", "NeedsAnchors", "NoOptions", "Outcome", "PanelSearch",
    "Picture", "PictureIndex", "Place", "Plot", "Quality", "QualityLimits", "Reading", "Report",
    "Result", "Role", "Row", "Sample", "Scene", "Secret", "Shot", "Shown", "Sighting", "Sink",
    "Source", "StationState", "Table", "TaughtPart", "Teacher", "Trainer", "Undecodable", "Verdict",
    "decode_file", "decode_grid", "decode_tables", "decode_text", "encode_picture", "failed_boards",
    "find_examples", "find_inspector", "find_label", "find_scene", "halve", "hookimpl",
    "is_exposed", "is_loopback", "name_left_out", "named_class", "onnx_session", "read_classes",
    "read_codes", "read_labels", "read_picture", "read_table", "read_text", "resize",
    "score_classes", "split_address", "split_folders", "spread", "spreadsheet_cell", "suggest",
    "validate",
]  # fmt: skip
