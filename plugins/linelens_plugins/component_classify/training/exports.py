"""What an exported classifier says of itself: in its ONNX metadata, and in the files beside it."""

import ast
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from linelens import sdk
from linelens.sdk import LinelensError

Facts = dict[str, Any]
"""By the keys of the short manifest."""

_IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
_TEACHABLE_INPUT = [224, 224, 3]
_AS_IS = {"mean": [0], "std": [1]}
_PIXEL_FORMATS = {"bgr8": "bgr", "rgb8": "rgb", "gray8": "grey"}
_PIXEL_RANGES = {
    "nominalrange_0_255": {"scale": 1, **_AS_IS},
    "normalized_0_1": {"scale": 1 / 255, **_AS_IS},
    "normalized_1_1": {"scale": 1 / 255, "mean": [0.5], "std": [0.5]},
}
# The protobuf of an entry of external data whose key is "location".
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")


def outside_weights(model: bytes, folder: Path) -> dict[str, bytes]:
    """The files in which a graph keeps its weights, as PyTorch exports it by default."""
    places = (model[it.end() : it.end() + it[1][0]] for it in _LOCATION.finditer(model))
    files = {}
    for name in sorted({place.decode(errors="replace") for place in places}):
        if Path(name).name != name or "\0" in name or not (folder / name).is_file():
            raise LinelensError(
                f"the model keeps its weights in {name!r}, which is not beside it. "
                "Copy that too, or export one file"
            )
        files[name] = (folder / name).read_bytes()
    return files


def stated_facts(
    metadata: Mapping[str, str], shape: Sequence[object], folder: Path
) -> Iterator[tuple[str, Facts]]:
    """Each source's name with what it states, the most trusted first."""
    readers: dict[str, Callable[[], Facts]] = {
        "the model's metadata": lambda: _from_metadata(metadata),
        "config.json": lambda: _from_config(_json(folder / "config.json")),
        "preprocessor_config.json": lambda: _from_preprocessor(
            _json(folder / "preprocessor_config.json")
        ),
        "labels.txt": lambda: _from_list(folder / "labels.txt", shape),
    }
    for source, read in readers.items():
        try:
            facts = read()
        except (
            ValueError,
            SyntaxError,
            TypeError,
            LookupError,
            AttributeError,
            ZeroDivisionError,
        ) as error:
            raise LinelensError(f"cannot read {source}: {error!r}") from None
        yield source, {key: value for key, value in facts.items() if value is not None}


def _from_metadata(metadata: Mapping[str, str]) -> Facts:
    facts: Facts = {}
    by_key = {key.casefold(): value for key, value in metadata.items()}
    listed = (by_key.get(key, "").strip() for key in ("names", "id2label", "labels", "classes"))
    if names := next((each for each in listed if each.startswith(("{", "["))), None):
        facts["labels"] = _in_order(ast.literal_eval(names))
    if "ultralytics" in by_key.get("author", "").casefold():
        if (task := by_key.get("task", "classify")) != "classify":
            raise LinelensError(f"the model was exported to {task}, and is no classifier")
        facts |= {"crop": 1, "scale": 1 / 255, **_AS_IS}
        if "imgsz" in by_key:
            facts["height"], facts["width"] = json.loads(by_key["imgsz"])
    elif by_key.keys() >= {"stride", "names"}:  # YOLOv5.
        facts |= {"crop": 1, "scale": 1 / 255, **_IMAGENET}
    # The keys of the ONNX standard, which Azure's Custom Vision fills in.
    facts["channels"] = _PIXEL_FORMATS.get(by_key.get("image.bitmappixelformat", "").casefold())
    return facts | _PIXEL_RANGES.get(by_key.get("image.nominalpixelrange", "").casefold(), {})


def _from_config(config: Mapping[str, Any]) -> Facts:
    """As Transformers or timm saves it."""
    names = config.get("id2label") or config.get("label_names")
    labels = _in_order(names) if names else None
    timm = config.get("pretrained_cfg", {})
    facts = {"mean": timm.get("mean"), "std": timm.get("std")}
    if timm.get("crop_mode", "center") == "center":
        facts["crop"] = timm.get("crop_pct")
    return facts | {"labels": None if labels and labels[0] == "LABEL_0" else labels}


def _from_preprocessor(config: Mapping[str, Any]) -> Facts:
    """As Transformers saves it: the size is the input's, or else that of the shorter side."""
    if not config:
        return {}
    facts = {
        "scale": config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1
    }
    stated = {"mean": config.get("image_mean"), "std": config.get("image_std")}
    facts |= stated if config.get("do_normalize", True) else _AS_IS
    facts["channels"] = "bgr" if config.get("do_flip_channel_order") else None
    height, width = _sides(config.get("size"))
    if config.get("do_center_crop"):
        facts["height"], facts["width"] = _sides(config["crop_size"])
        return facts | {"crop": min(facts["height"] / height, 1)}
    crop = config.get("crop_pct") if height and height < 384 else None  # Larger ones are stretched.
    return facts | {"height": height, "width": width, "crop": crop}


def _from_list(path: Path, shape: Sequence[object]) -> Facts:
    """A label a line. Teachable Machine puts its number before each."""
    lines = sdk.read_text(path).splitlines() if path.is_file() else []
    labels = [line.strip() for line in lines if line.strip()]
    if not labels or not all(label.startswith(f"{at} ") for at, label in enumerate(labels)):
        return {"labels": labels or None}
    facts: Facts = {"labels": [label.split(maxsplit=1)[1] for label in labels]}
    if list(shape[1:]) == _TEACHABLE_INPUT:
        facts |= {"crop": 1, **_PIXEL_RANGES["normalized_1_1"]}
    return facts


def _json(path: Path) -> dict[str, Any]:
    return sdk.read_table(path) if path.is_file() else {}


def _in_order(names: Any) -> list[str]:
    if isinstance(names, dict):
        names = [names[key] for key in sorted(names, key=int)]
    return list(map(str, names))


def _sides(size: Any) -> tuple[Any, Any]:
    if isinstance(size, dict):
        return size.get("height", size.get("shortest_edge")), size.get(
            "width", size.get("shortest_edge")
        )
    return size, size
