"""An activity classifier: one or more backbones of a configured kind, each with a linear head."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from domact_edge.features.config import ScatteringConfig
from domact_edge.features.planes import Planes
from domact_training.models.backbone import Backbone
from domact_training.models.dcase_baseline import DcaseBaseline, DcaseBaselineConfig
from domact_training.models.four_branch import FourBranch, FourBranchConfig
from domact_training.models.plane_net import PlaneNet, PlaneNetConfig
from domact_training.recipes import build_network

ON_LOG_MEL = "dcase_baseline"
BACKBONES = {
    "four_branch": (FourBranch, FourBranchConfig),
    "plane_net": (PlaneNet, PlaneNetConfig),
    ON_LOG_MEL: (DcaseBaseline, DcaseBaselineConfig),
}


class Classifier(nn.Module):
    def __init__(
        self, network: Mapping[str, Any], scattering: ScatteringConfig, classes: int
    ) -> None:
        super().__init__()
        settings, planes = dict(network), Planes(scattering)
        count = settings.pop("members", 1)
        backbone, config = build_network(settings, BACKBONES)
        backbones = [backbone(config, planes) for _ in range(count)]
        self.width: int = backbones[0].width
        self.backbones = nn.ModuleList(backbones)
        self.heads = nn.ModuleList(nn.Linear(self.width, classes) for _ in range(count))
        self.keepsakes: Tensor | None = None
        """Summaries of some training windows, (members, windows, size). Fine-tuning rehearses
        them, so that it needs no recordings of the labels that the model already knows.
        """

    def members(self) -> list[tuple[Backbone, nn.Linear]]:
        members: list[Any] = list(zip(self.backbones, self.heads, strict=True))
        return members

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The members' mean logits, and their embeddings end to end."""
        embeddings = [backbone(features) for backbone in self.backbones]
        logits = [head(each) for head, each in zip(self.heads, embeddings, strict=True)]
        return torch.stack(logits).mean(dim=0), torch.cat(embeddings, dim=1)
