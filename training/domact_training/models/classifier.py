"""An activity classifier: one or more backbones of a configured kind, each with a linear head."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from domact_edge.core.errors import DomactError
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
        self.tags: list[str] = list(settings.pop("tags", ()))
        """What the tag heads name. A bundle calls them its sounds."""
        backbone, config = build_network(settings, BACKBONES)
        backbones = [backbone(config, planes) for _ in range(count)]
        self.width: int = backbones[0].width
        self.backbones = nn.ModuleList(backbones)
        self.heads = nn.ModuleList(nn.Linear(self.width, classes) for _ in range(count))
        if self.tags and not isinstance(backbones[0], PlaneNet):
            raise DomactError("only a plane_net can learn tags; take `tags` out of the preset")
        self.tag_heads = nn.ModuleList(
            nn.Linear(2 * each.channels, len(self.tags)) for each in backbones if self.tags
        )
        """They read the summaries, which fine-tuning leaves as they are."""
        self.rehearsal_set: Tensor | None = None
        """Summaries of some training windows, (members, windows, size). Fine-tuning rehearses
        them, so that it needs no recordings of the labels that the model already knows.
        """

    def members(self) -> list[tuple[Backbone, nn.Linear]]:
        members: list[Any] = list(zip(self.backbones, self.heads, strict=True))
        return members

    def summarise(self, features: Tensor) -> list[Tensor]:
        """Return each member's summary of the windows."""
        return [backbone.summarise(features) for backbone, _ in self.members()]

    def tag_logits(self, summaries: Sequence[Tensor]) -> Tensor:
        """Return the members' mean logit for each of `tags`. Any number of them can be true."""
        pairs = zip(self.tag_heads, summaries, strict=True)
        return torch.stack([head(summary) for head, summary in pairs]).mean(dim=0)

    def classify(self, summaries: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Return the members' mean logits, and their embeddings end to end."""
        pairs = zip(self.members(), summaries, strict=True)
        embeddings = [backbone.dense(summary) for (backbone, _), summary in pairs]
        logits = [head(each) for head, each in zip(self.heads, embeddings, strict=True)]
        return torch.stack(logits).mean(dim=0), torch.cat(embeddings, dim=1)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.classify(self.summarise(features))
