"""Teaches a trained classifier more, from few recordings, without its forgetting the rest."""

import torch
from torch import Tensor, nn

from domact_edge.core.errors import DomactError
from domact_training.data.feeds import Feed
from domact_training.fitting.classifier import ClassifierFit, ClassifierTask
from domact_training.models.classifier import Classifier

REHEARSED = 256  # summaries a step
REHEARSAL_WEIGHT = 4.0
MOST_BLEND = 0.4  # of a second summary into the first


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
    """Only the dense layers and heads learn. On blends from the rehearsal set, they are held to
    the answers that the model gave before.
    """

    rehearsal_set: Tensor

    def __init__(
        self,
        model: Classifier,
        start: Classifier,
        feed: Feed,
        labels: list[str],
        fit: ClassifierFit,
    ) -> None:
        super().__init__(model, feed, labels, fit)
        if start.rehearsal_set is None:
            raise DomactError("that checkpoint kept nothing to rehearse; give --all-layers")
        self.register_buffer("rehearsal_set", start.rehearsal_set, persistent=False)
        self.before = nn.ModuleList(nn.Sequential(b.dense, head) for b, head in start.members())
        self.requires_grad_(False)
        for backbone, head in model.members():
            backbone.dense.requires_grad_(True)
            head.requires_grad_(True)

    def train(self, mode: bool = True) -> "FineTuningTask":
        """A few recordings of one room must not move the statistics of batch normalisation."""
        return super().train(False)

    def forward(self, *batch: Tensor) -> Tensor:
        inputs, activities = batch[:2]
        losses = []
        for (backbone, head), before, rehearsal_set in zip(
            self.model.members(), self.before, self.rehearsal_set, strict=True
        ):
            first, second = rehearsal_set[torch.randint(len(rehearsal_set), (2, REHEARSED))]
            blends = first.lerp(second, MOST_BLEND * torch.rand_like(first[:, :1]))
            answers = before(blends).softmax(dim=1)
            answers = nn.functional.pad(answers, (0, len(self.labels) - answers.shape[1]))
            forgetting = nn.functional.cross_entropy(head(backbone.dense(blends)), answers)
            loss = nn.functional.cross_entropy(head(backbone(inputs)), activities)
            losses.append(loss + REHEARSAL_WEIGHT * forgetting)
        return torch.stack(losses).mean()

    def conclude(self) -> None:
        super().conclude()
        assert self.model.rehearsal_set is not None
        self.model.rehearsal_set = torch.cat(
            [self.rehearsal_set.cpu(), self.model.rehearsal_set], dim=1
        )
