"""An activity classifier: a backbone chosen by configuration, and a linear head."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from domact_edge.features.config import ScatteringConfig
from domact_edge.features.planes import Planes
from domact_training.models.four_branch import FourBranch, FourBranchConfig
from domact_training.recipes import build


class Classifier(nn.Module):
    temperature: Tensor

    def __init__(
        self, network: Mapping[str, Any], scattering: ScatteringConfig, classes: int
    ) -> None:
        super().__init__()
        self.backbone = FourBranch(build(FourBranchConfig, network), Planes(scattering))
        self.head = nn.Linear(self.backbone.width, classes)
        self.register_buffer("temperature", torch.ones(()))

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and the embedding."""
        embedding = self.backbone(planes)
        return self.head(embedding) / self.temperature, embedding
