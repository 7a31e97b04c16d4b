"""An activity classifier: one or more backbones of a configured kind, each with a linear head."""

from collections.abc import Mapping
from typing import Any, cast

import torch
from torch import Tensor, nn

from domact_edge.errors import DomactError
from domact_edge.features.config import ScatteringConfig
from domact_edge.features.planes import Planes
from domact_training.models.four_branch import FourBranch, FourBranchConfig
from domact_training.models.plane_net import PlaneNet, PlaneNetConfig
from domact_training.recipes import build

BACKBONES: dict[str, Any] = {
    "four_branch": (FourBranch, FourBranchConfig),
    "plane_net": (PlaneNet, PlaneNetConfig),
}


class Classifier(nn.Module):
    def __init__(
        self, network: Mapping[str, Any], scattering: ScatteringConfig, classes: int
    ) -> None:
        super().__init__()
        settings = dict(network)
        if (kind := settings.pop("kind", "four_branch")) not in BACKBONES:
            raise DomactError(f"no network of the kind {kind}; use one of: {', '.join(BACKBONES)}")
        backbone, config = BACKBONES[kind]
        members, planes = settings.pop("members", 1), Planes(scattering)
        self.backbones = nn.ModuleList(
            backbone(build(config, settings), planes) for _ in range(members)
        )
        self.width: int = cast(Any, self.backbones[0]).width
        self.heads = nn.ModuleList(nn.Linear(self.width, classes) for _ in range(members))

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """The members' mean logits, and their embeddings end to end."""
        embeddings = [backbone(planes) for backbone in self.backbones]
        logits = [head(each) for head, each in zip(self.heads, embeddings, strict=True)]
        return torch.stack(logits).mean(dim=0), torch.cat(embeddings, dim=1)
