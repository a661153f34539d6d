"""Exports the pretrained layers with which taught models look at a board. `make models` runs it."""

import torch
from torch import Tensor, nn

from linelens.sdk import LinelensError
from linelens.training.backbone import Backbone
from linelens.training.export import export_onnx
from linelens_plugins.assembly_detect.teaching.teaching import BACKBONE, SHIPPED_FEATURES


class Features(nn.Module):
    """From pictures, 0 to 255, to features at strides 8 and 16, with channels last."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone(BACKBONE, stride=16)
        if not self.backbone.pretrained:
            raise LinelensError(f"the weights of {BACKBONE} are needed")

    def forward(self, pictures: Tensor) -> list[Tensor]:
        mean, std = (
            torch.tensor(each).view(3, 1, 1) for each in (self.backbone.mean, self.backbone.std)
        )
        maps = self.backbone((pictures - 255 * mean) / (255 * std))
        return [each.permute(0, 2, 3, 1) for each in maps[-2:]]


if __name__ == "__main__":
    example = torch.linspace(0, 255, 3 * 64 * 64).view(1, 3, 64, 64)
    axes = {2: "rows", 3: "columns"}
    export_onnx(Features(), example, SHIPPED_FEATURES, ["fine", "coarse"], free_axes=axes)
