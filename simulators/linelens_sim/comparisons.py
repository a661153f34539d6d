"""Writes what the networks of board programs learn from: good and bad units of many products.

`python -m linelens_sim.comparisons FOLDER FIRST_SEED COUNT` writes a zip for each product, with
each unit's picture, a map of its faults, and `truth.json`. All of its pictures lie alike.
"""

import json
import sys
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from linelens.sdk import Picture
from linelens_sim.scenes.smt import Light, build, make_product, random_faults, render
from linelens_sim.scenes.smt.model import FAULTS, Placed, Product

_FAULT_SHARES = (0, 0, 0.45, 0.2)
_SURFACE_FAULTS_A_CM2 = (0, 0, 0.15, 0.8)


def write_product(file: Path, seed: int) -> None:
    rng = np.random.default_rng([seed, 16])
    px_per_mm = rng.uniform(4.5, 10) if rng.random() < 0.2 else rng.uniform(10, 22)
    width, height = np.clip(rng.uniform(340, 520, 2) / px_per_mm, 16, 60)
    product, light = make_product(rng, width, height), Light.random(rng)
    softness, roaming = rng.uniform(0.2, 1), rng.random() < 0.25
    units = []
    with zipfile.ZipFile(file.with_suffix(".part"), "w") as archive:
        for number, share in enumerate(_FAULT_SHARES):
            anywhere = rng.poisson(_SURFACE_FAULTS_A_CM2[number] * width * height / 100)
            elsewhere = roaming and rng.random() < 0.4
            lying = replace(product, ground=int(rng.integers(1 << 31))) if elsewhere else product
            faults = random_faults(lying, rng, share, int(anywhere))
            unit = build(lying, rng, faults, rng.uniform(0.6, 1.4))
            change = rng.uniform(0.4, 1) if roaming else rng.uniform(0.05, 0.4)
            shot = render(unit, px_per_mm, light.varied(rng, change))
            blur = softness * np.exp(rng.normal(0, 0.45 if roaming else 0.15))
            archive.writestr(f"{number}.jpg", _through_a_camera(shot.picture, blur, rng))
            maps = np.dstack([shot.faults, shot.assembly, shot.assembly]).astype(np.uint8)
            archive.writestr(f"{number}.png", cv2.imencode(".png", maps)[1].tobytes())
            parts = [_placed(each, shot.homography) for each in unit.parts]
            units.append({"elsewhere": bool(elsewhere), "parts": parts})
        truth = {"px_per_mm": px_per_mm, "faults": FAULTS, "units": units}
        designed = _designed(product, shot.homography)
        archive.writestr("truth.json", json.dumps({**truth, "parts": designed}))
    file.with_suffix(".part").rename(file)


def _designed(product: Product, to_pixels: Any) -> list[dict[str, Any]]:
    return [
        {
            "centre": (to_pixels @ (part.x, part.y, 1))[:2].tolist(),
            "size": (np.multiply(part.size, to_pixels[0, 0])).tolist(),
            "angle": part.angle,
            "kind": part.kind,
            "twins": f"{part.value} {part.footprint}",
            "polarised": part.polarised,
            "play": part.package.play,
        }
        for part in product.parts
    ]


def _placed(placed: Placed, to_pixels: Any) -> dict[str, Any]:
    return {
        "centre": (to_pixels @ (placed.x, placed.y, 1))[:2].tolist(),
        "angle": placed.angle,
        "fitted": placed.package is not None,
        "fault": placed.fault.kind if placed.fault else "",
        "variant": placed.fault.variant if placed.fault else "",
        "amount": placed.fault.amount if placed.fault else 0,
    }


def _through_a_camera(picture: Picture, blur: float, rng: np.random.Generator) -> bytes:
    seen = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), blur)
    seen += rng.uniform(0.5, 4) * rng.standard_normal(seen.shape[:2], np.float32)[..., None]
    if rng.random() < 0.5:  # Most cameras sharpen.
        amount = rng.uniform(0.2, 1)
        soft = cv2.GaussianBlur(seen, (0, 0), rng.uniform(0.8, 2))
        seen = cv2.addWeighted(seen, 1 + amount, soft, -amount, 0)
    quality = (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 97)))
    return cv2.imencode(".jpg", seen.clip(0, 255).astype(np.uint8)[..., ::-1], quality)[1].tobytes()


def main(folder: Path, first: int, count: int) -> None:
    cv2.setNumThreads(1)
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(first, first + count):
        if not (file := folder / f"{seed}.zip").exists():
            write_product(file, seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
