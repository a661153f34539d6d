"""How far a picture's features lie from those that a network was trained on."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Familiarity(nn.Module):
    """The cosine distance to the nearest remembered picture. It exports with the network."""

    centre: Tensor
    memory: Tensor

    def __init__(self, features: Tensor) -> None:
        super().__init__()
        self.register_buffer("centre", features.mean(0))
        self.register_buffer("memory", functional.normalize(features - self.centre).T.contiguous())

    def forward(self, features: Tensor) -> Tensor:
        return 1 - torch.amax(functional.normalize(features - self.centre) @ self.memory, 1)
