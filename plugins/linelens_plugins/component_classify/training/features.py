"""Exports the pretrained network in which neighbours are sought. `make models` runs it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from linelens.sdk import LinelensError
from linelens.training.backbone import Backbone
from linelens.training.export import export_onnx
from linelens_plugins.component_classify.training.remembering import SHIPPED_FEATURES

_BACKBONE = "mobilenetv3_large_100.ra_in1k"


class Features(nn.Module):
    """From 8-bit RGB pictures to vectors of length 1, in which the last three stages count alike.

    The spread of the two finer stages shows a small part that their mean would drown.
    """

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, pictures: Tensor) -> Tensor:
        mean, std = (torch.tensor(each) for each in (self.backbone.mean, self.backbone.std))
        *_, fine, middle, coarse = self.backbone(
            ((pictures / 255 - mean) / std).permute(0, 3, 1, 2)
        )
        stages = [torch.cat([it.mean((2, 3)), it.std((2, 3))], 1) for it in (fine, middle)]
        stages.append(coarse.mean((2, 3)))
        return functional.normalize(torch.cat([functional.normalize(it) for it in stages], 1))


if __name__ == "__main__":
    if not (backbone := Backbone(_BACKBONE)).pretrained:
        raise LinelensError(f"the weights of {_BACKBONE} are needed")
    example = torch.randint(256, (1, 96, 128, 3), dtype=torch.uint8)
    export_onnx(
        Features(backbone),
        example,
        SHIPPED_FEATURES,
        ["features"],
        free_axes={1: "rows", 2: "columns"},
    )
