"""A timm network as a source of feature maps, pretrained wherever its weights can be had."""

import threading
from concurrent.futures import Future
from typing import Any

import huggingface_hub
import timm
from torch import Tensor, nn

from linelens.base.errors import LinelensError, describe, suggest
from linelens.training.progress import say

_WEIGHTS = "model.safetensors"
_SECONDS_TO_REACH_HUB = 8


class Backbone(nn.Module):
    """Gives one feature map per stage, finest first, down to 1/`stride` of the picture's size.

    It takes pictures normalised with `mean` and `std`. `origin` credits it in a manifest.
    """

    def __init__(
        self, name: str, *, pretrained: bool = True, stride: int = 32, in_channels: int = 3
    ) -> None:
        super().__init__()
        card = _model_card(name)
        weights = _find_weights(name, card.hf_hub_id) if pretrained else None
        self.pretrained = weights is not None
        self.network: Any = timm.create_model(
            name,
            pretrained=self.pretrained,
            pretrained_cfg_overlay={"file": weights},
            in_chans=in_channels,
        )
        self.channels = self._keep_stages(name, stride)
        self.mean: tuple[float, ...] = card.mean
        self.std: tuple[float, ...] = card.std
        self.origin: dict[str, Any] = {"backbone": name, "pretrained": self.pretrained}
        if self.pretrained:
            self.origin |= {"backbone_source": card.hf_hub_id, "backbone_licence": card.license}

    def forward(self, pictures: Tensor) -> list[Tensor]:
        maps: list[Tensor] = self.network.forward_intermediates(
            pictures, indices=list(range(len(self.channels))), intermediates_only=True
        )
        return maps

    def _keep_stages(self, name: str, stride: int) -> list[int]:
        convolutional = not hasattr(self.network, "patch_embed")
        if not (convolutional and hasattr(self.network, "prune_intermediate_layers")):
            raise LinelensError(f"{name} cannot be a backbone: choose a convolutional network")
        stages = [stage for stage in self.network.feature_info if stage["reduction"] <= stride]
        self.network.prune_intermediate_layers(list(range(len(stages))), prune_head=True)
        return [stage["num_chs"] for stage in stages]


def _model_card(name: str) -> Any:
    try:
        card = timm.models.get_pretrained_cfg(name)
    except RuntimeError:  # A known network with an unknown tag.
        card = None
    if card is None:
        close = suggest(name, timm.list_pretrained())
        hint = close if close.endswith("?") else "give a timm name, such as resnet18.a1_in1k"
        raise LinelensError(f"unknown backbone {name!r}; {hint}")
    return card


def _find_weights(name: str, repository: str | None) -> str | None:
    try:
        if not repository:
            raise LinelensError("timm publishes no weights for it")
        cached = huggingface_hub.try_to_load_from_cache(repository, _WEIGHTS)
        if isinstance(cached, str):
            return cached
        _reach_hub(repository)
        say(f"Downloading {name}")
        return huggingface_hub.hf_hub_download(repository, _WEIGHTS)
    except Exception as error:  # The hub's client raises many unrelated kinds.
        say(f"Cannot download {name} ({describe(error)}).")
        say("Training without it, which needs more pictures to do as well.")
        return None


def _reach_hub(repository: str) -> None:
    """Give up soon: behind a firewall that drops packets, the client would retry for minutes."""
    reached: Future[object] = Future()

    def ask() -> None:
        try:
            url = huggingface_hub.hf_hub_url(repository, _WEIGHTS)
            reached.set_result(huggingface_hub.get_hf_file_metadata(url))
        except Exception as error:
            reached.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    try:
        reached.result(_SECONDS_TO_REACH_HUB)
    except TimeoutError:
        raise LinelensError(f"no answer in {_SECONDS_TO_REACH_HUB} s") from None
