"""The training loop, for any network and any loss."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR

from linelens.base.errors import LinelensError
from linelens.training.cores import share_cores
from linelens.training.muon import Muon
from linelens.training.progress import track

_WARM_UP_SHARE = 0.1
_MAX_GRADIENT_NORM = 5.0


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def quick_precision(wanted: bool = True) -> torch.autocast:
    """A block in 16 bits where the hardware has them. Emulated, they are slower than 32."""
    device = best_device().type
    if device == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()
    return torch.autocast(device, torch.bfloat16 if native else None, enabled=wanted and native)


@contextmanager
def seeded(seed: int) -> Iterator[np.random.Generator]:
    """Seed torch for the length of the block, and give a numpy generator with the same seed."""
    share_cores()  # Every trainer starts here, so its first step knows how busy the machine is.
    with torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield np.random.default_rng(seed)


def fit(
    model: nn.Module,
    next_loss: Callable[[], Tensor],
    steps: int,
    rates: Mapping[nn.Module, float],
    *,
    weight_decay: float = 0.02,
    muon: bool = False,
    title: str = "Training",
) -> None:
    """Minimise `next_loss`, which draws a batch and runs `model` on it, on `best_device()`.

    `rates` gives the peak learning rate of each part that is to learn. AdamW warms up to it and
    follows a cosine down to nothing. With `muon`, that optimiser moves the weights instead, which
    suits a small network trained from scratch. The model is left in evaluation mode.
    """
    model.to(best_device(), memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    weights, others = (
        [
            {
                "params": [each for each in part.parameters() if (each.ndim > 1) == is_weight],
                "lr": rate,
                "weight_decay": weight_decay if is_weight else 0,
            }
            for part, rate in rates.items()
        ]
        for is_weight in (True, False)
    )
    optimisers = [
        Muon(weights) if muon else torch.optim.AdamW(weights, fused=True),
        torch.optim.AdamW(others, fused=True),
    ]
    schedules = [LambdaLR(each, lambda step: _rate_share(step, steps)) for each in optimisers]
    for step in track(range(steps), title, steps):
        share_cores()
        loss = next_loss()
        if not loss.isfinite():
            raise LinelensError(f"training diverged at step {step + 1}: the loss is {loss.item()}")
        model.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(model.parameters(), _MAX_GRADIENT_NORM, foreach=True)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
    model.eval()


@torch.no_grad()
def predict(run: Callable[[Tensor], Tensor], inputs: Tensor, batch_size: int = 64) -> Tensor:
    """`run` on `inputs`, a batch at a time on `best_device()`. The answers are on the CPU."""
    answers = []
    for batch in torch.split(inputs, batch_size):
        share_cores()
        answers.append(run(batch.to(best_device())).cpu())
    return torch.cat(answers)


def _rate_share(step: int, steps: int) -> float:
    warmth = min(1, (step + 1) / (_WARM_UP_SHARE * steps))
    return warmth * (1 + math.cos(math.pi * step / steps)) / 2
