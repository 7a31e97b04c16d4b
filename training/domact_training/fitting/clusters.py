"""How an autoencoder learns clusters: pretraining, a k-means start, then the joint loss."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from lightning.fabric import Fabric
from sklearn.cluster import KMeans
from torch import Tensor, nn

from domact_edge.core.ndarrays import Integers
from domact_edge.features.cepstra import cepstral_image
from domact_training.data.augmentation import two_views
from domact_training.data.feeds import Feed
from domact_training.fitting.inference import infer
from domact_training.fitting.loop import Batch, Task
from domact_training.models.autoencoder import (
    Autoencoder,
    clustering_loss,
    target_distribution,
)
from domact_training.models.precision import full_precision

STANDARDISING_ROWS = 2_000
COLLAPSED_ABOVE = 0.8  # of the windows in one cluster

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ClustersFit:
    pretraining_epochs: int = 100
    epochs: int = 2000
    """At most so many with the joint loss."""
    batch: int = 32
    learning_rate: float = 1e-3
    alpha: float = 0.1
    """The weight of the clustering loss."""
    tolerance: float = 0.05
    """Stop when a smaller share of the assignments changes in an epoch."""
    rescale: bool = True
    """Scale the embedding so that a window lies about 1 from its centre. The paper does not."""
    invariance: float = 0.0
    """The weight of a loss that the paper lacks: two halves of a window, coloured as if by other
    rooms, should have embeddings closer to each other than to other windows'.
    """
    recolouring: float = 0.5
    """How much, against the spread of colouring between windows."""
    contrast_width: float = 1.0
    """The squared distance at which that loss starts to tell embeddings apart."""


class ClustersTask(Task):
    def __init__(self, model: Autoencoder, feed: Feed, fit: ClustersFit, seed: int) -> None:
        super().__init__()
        self.model, self.feed, self.fit, self.seed = model, feed, fit, seed
        self.pretraining_epochs = max(fit.pretraining_epochs, 1)
        self.epochs, self.batch_size = self.pretraining_epochs + fit.epochs, fit.batch
        self.assignments: Tensor | None = None
        """Of the whole set, as of the last epoch's end. None while pretraining."""
        self._target = torch.zeros(len(feed), len(model.centres))

    def standardise(self) -> None:
        rows = torch.randperm(len(self.feed))[:STANDARDISING_ROWS].tolist()
        self.model.fit_standardisation(torch.from_numpy(self.feed(rows)))

    def new_optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters())

    def learning_rate(self, progress: float) -> float:
        return self.fit.learning_rate

    def epoch_rows(self, rng: np.random.Generator) -> Integers:
        return rng.permutation(len(self.feed))

    def batch(self, rng: np.random.Generator, rows: Sequence[int]) -> Batch:
        target = self._target[list(rows)]
        if not self.fit.invariance:
            return torch.from_numpy(self.feed(rows)), target
        views = two_views(rng, self.feed.data.take(rows)[0], self.fit.recolouring)
        return torch.from_numpy(cepstral_image(views)), target.repeat(2, 1)

    def forward(self, images: Tensor, target: Tensor) -> Tensor:
        """Return the loss in 32 bits, since soft assignments differ by less than 16 can tell."""
        with full_precision(images.device):
            return self._joint_loss(images, target)

    def _joint_loss(self, images: Tensor, target: Tensor) -> Tensor:
        """While pretraining, the target is all zeros, and so is the clustering loss."""
        model, fit = self.model, self.fit
        images = model.standardise(images)
        code = model.encode(images)
        embeddings = model.embed(code)
        loss = nn.functional.mse_loss(model.reconstruct(code), images)
        if fit.invariance:
            first, second = embeddings.chunk(2)
            closeness = -((first[:, None] - second) ** 2).sum(dim=-1) / fit.contrast_width
            pairs = torch.arange(len(first), device=first.device)
            loss = loss + fit.invariance * nn.functional.cross_entropy(closeness, pairs)
        return loss + fit.alpha * clustering_loss(target, model.assign(embeddings))

    def end_epoch(self, epochs_done: int, fabric: Fabric) -> dict[str, float]:
        """The target distribution and the stopping rule are of the whole set, on all processes."""
        if epochs_done < self.pretraining_epochs:
            return {}
        if self.assignments is None:
            self._start_from_k_means(fabric)
        before, assignments = self.assignments, infer(self.model, self.feed, fabric)[0]
        self.set_extra_state(assignments)
        changed = 1.0
        if before is not None:
            changed = float((assignments.argmax(dim=1) != before.argmax(dim=1)).float().mean())
        self.finished = changed < self.fit.tolerance
        sizes = assignments.argmax(dim=1).bincount() / len(assignments)
        return {
            "changed": changed,
            "clusters": int((sizes > 0).sum()),
            "largest": float(sizes.max()),
        }

    def _start_from_k_means(self, fabric: Fabric) -> None:
        embeddings = infer(self.model, self.feed, fabric)[1].numpy()
        k_means = KMeans(len(self.model.centres), n_init=20, random_state=self.seed)
        k_means = fabric.broadcast(k_means.fit(embeddings) if fabric.is_global_zero else k_means)
        self.model.centres.data.copy_(torch.from_numpy(k_means.cluster_centers_))
        # Capsule lengths differ by far less than the kernel's width of 1. Unscaled, every soft
        # assignment is nearly even, and the joint loss drifts until a few clusters hold everything.
        if self.fit.rescale:
            self.model.scale.fill_(1 / ((k_means.inertia_ / len(embeddings)) ** 0.5 + 1e-6))

    def conclude(self) -> None:
        assert self.assignments is not None
        largest = self.assignments.argmax(dim=1).bincount().max() / len(self.assignments)
        if largest > COLLAPSED_ABOVE:
            log.warning(
                "collapsed: one cluster holds %.0f%% of the windows; pretrain longer, lower the "
                "preset's alpha, or give more varied recordings",
                100 * largest,
            )

    def get_extra_state(self) -> Tensor | None:
        return self.assignments

    def set_extra_state(self, state: Any) -> None:
        self.assignments = state
        if state is not None:
            self._target = target_distribution(state)
