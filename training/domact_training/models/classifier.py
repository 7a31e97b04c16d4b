"""An activity classifier: a backbone chosen by configuration, and a linear head."""

from collections.abc import Mapping
from typing import Any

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
        self.backbone = backbone(build(config, settings), Planes(scattering))
        self.head = nn.Linear(self.backbone.width, classes)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and the embedding."""
        embedding = self.backbone(planes)
        return self.head(embedding), embedding
