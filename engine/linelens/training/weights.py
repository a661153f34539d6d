"""Weights to train on from. An export will not do, since its normalisation is folded in."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from linelens.models.bundle import Bundle

WEIGHTS = "weights.npz"


def save_weights(network: nn.Module, out: Path) -> None:
    """Filters and matrices take 16 bits. Statistics keep 32, since a variance may be tiny."""
    state = network.state_dict().items()
    arrays: Any = {name: (it.half() if it.ndim > 1 else it).cpu().numpy() for name, it in state}
    np.savez_compressed(out / WEIGHTS, **arrays)


def load_weights(bundle: Bundle) -> dict[str, Tensor]:
    saved = np.load(io.BytesIO(bundle.read(WEIGHTS)))
    return {name: torch.from_numpy(saved[name]) for name in saved}
