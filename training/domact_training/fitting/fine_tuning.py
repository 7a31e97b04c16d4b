"""Teaches a trained classifier more, from few recordings, without its forgetting the rest."""

import torch
from torch import Tensor, nn

from domact_edge.core.errors import DomactError
from domact_training.data.feeds import Feed
from domact_training.fitting.classifier import ClassifierFit, ClassifierTask
from domact_training.models.classifier import Classifier

REHEARSED = 256  # keepsakes a step
REHEARSAL_WEIGHT = 4.0
MOST_BLEND = 0.4  # of a second keepsake into the first


def with_new_labels(start: Classifier, model: Classifier) -> None:
    """Give `model` the weights of `start`. Its further labels begin as never the answer."""
    weights = {name: tensor.clone() for name, tensor in start.state_dict().items()}
    for name, tensor in model.heads.state_dict(prefix="heads.").items():
        known = weights[name]
        unlikely = known.mean(dim=0, keepdim=True).expand(
            len(tensor) - len(known), *known.shape[1:]
        )
        weights[name] = torch.cat([known, unlikely])
    model.load_state_dict(weights)


class FineTuningTask(ClassifierTask):
    """Only the dense layers and heads learn. On blends of the keepsakes, they are held to the
    answers that the model gave before.
    """

    keepsakes: Tensor

    def __init__(
        self,
        model: Classifier,
        start: Classifier,
        feed: Feed,
        labels: list[str],
        fit: ClassifierFit,
    ) -> None:
        super().__init__(model, feed, labels, fit)
        if start.keepsakes is None:
            raise DomactError("that checkpoint kept nothing to rehearse; give --all-layers")
        self.register_buffer("keepsakes", start.keepsakes, persistent=False)
        self.before = nn.ModuleList(nn.Sequential(b.dense, head) for b, head in start.members())
        self.requires_grad_(False)
        for backbone, head in model.members():
            backbone.dense.requires_grad_(True)
            head.requires_grad_(True)

    def train(self, mode: bool = True) -> "FineTuningTask":
        """A few recordings of one room must not move the statistics of batch normalisation."""
        return super().train(False)

    def forward(self, *batch: Tensor) -> Tensor:
        inputs, activities, _ = batch
        losses = []
        for (backbone, head), before, keepsakes in zip(
            self.model.members(), self.before, self.keepsakes, strict=True
        ):
            first, second = keepsakes[torch.randint(len(keepsakes), (2, REHEARSED))]
            blends = first.lerp(second, MOST_BLEND * torch.rand_like(first[:, :1]))
            answers = before(blends).softmax(dim=1)
            answers = nn.functional.pad(answers, (0, len(self.labels) - answers.shape[1]))
            forgetting = nn.functional.cross_entropy(head(backbone.dense(blends)), answers)
            loss = nn.functional.cross_entropy(head(backbone(inputs)), activities)
            losses.append(loss + REHEARSAL_WEIGHT * forgetting)
        return torch.stack(losses).mean()

    def conclude(self) -> None:
        super().conclude()
        assert self.model.keepsakes is not None
        self.model.keepsakes = torch.cat([self.keepsakes.cpu(), self.model.keepsakes], dim=1)
