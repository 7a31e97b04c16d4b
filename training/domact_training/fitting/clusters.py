"""Fits the CCAN without labels: pretraining, a k-means start, then the joint loss."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import lightning
import numpy as np
import torch
from sklearn.cluster import KMeans
from torch import Tensor, nn

from domact_edge.errors import DomactError
from domact_edge.features.cepstra import cepstral_image
from domact_edge.ndarrays import Floats
from domact_training.checkpoints import Checkpoint
from domact_training.data.augmentation import two_views
from domact_training.data.feature_set import FeatureSet
from domact_training.fitting.trainer import infer, new_trainer, shuffled_batches
from domact_training.models import ccan
from domact_training.recipes import Recipe, build

STANDARDISING_ROWS = 4_000
KERNEL_WIDTH = 1.0  # in units of the typical distance from a window to its centre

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
    invariance: float = 0.0
    """The weight of a loss that the paper lacks: two halves of a window, coloured as if by other
    rooms, should have embeddings closer to each other than to other windows'.
    """
    recolouring: float = 0.5
    """How much, against the spread of colouring between windows."""
    contrast_width: float = 1.0
    """The squared distance at which that loss starts to tell embeddings apart."""


class _Task(lightning.LightningModule):
    def __init__(self, model: ccan.Ccan, data: FeatureSet, fit: ClustersFit) -> None:
        super().__init__()
        self.model, self.data, self.fit = model, data, fit
        self.target: Tensor | None = None
        self.rng = np.random.default_rng(torch.initial_seed())
        self.assigned = torch.full((len(data),), -1)

    def images(self, rows: Sequence[int]) -> Floats:
        return cepstral_image(self.data.take("mfcc", rows))

    def make_batch(self, rows: list[int]) -> tuple[Tensor, Tensor]:
        if not self.fit.invariance:
            return torch.from_numpy(self.images(rows)), torch.tensor(rows)
        views = two_views(self.rng, self.data.take("mfcc", rows), self.fit.recolouring)
        return torch.from_numpy(cepstral_image(views)), torch.tensor(rows + rows)

    def training_step(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        image, rows = self.model.standardise(batch[0]), batch[1]
        capsules = self.model.capsules(image)
        loss = nn.functional.mse_loss(self.model.reconstruct(capsules), image)
        if self.fit.invariance:
            first, second = self.model.embed(capsules).chunk(2)
            closeness = -((first[:, None] - second) ** 2).sum(dim=-1) / self.fit.contrast_width
            pairs = torch.arange(len(first), device=self.device)
            loss = loss + self.fit.invariance * nn.functional.cross_entropy(closeness, pairs)
        if self.target is not None:
            assignments = self.model.assign(self.model.embed(capsules))
            loss = loss + self.fit.alpha * ccan.clustering_loss(self.target[rows], assignments)
        self.log("loss", loss, on_step=False, on_epoch=True, prog_bar=True)
        return loss

    def on_train_epoch_end(self) -> None:
        joint_epochs = self.current_epoch + 1 - self.fit.pretraining_epochs
        if joint_epochs < 0:
            return
        if joint_epochs == 0:
            self._start_from_k_means()
        assignments, _ = infer(self.model, self.images, len(self.data))
        assigned = assignments.argmax(dim=1)
        changed = float((assigned != self.assigned).float().mean())
        self.assigned, self.target = assigned, ccan.target_distribution(assignments).to(self.device)
        sizes = assigned.bincount(minlength=assignments.shape[1]).tolist()
        log.info("joint epoch %d: %.1f%% changed, sizes %s", joint_epochs, 100 * changed, sizes)
        self.trainer.should_stop = changed < self.fit.tolerance

    def _start_from_k_means(self) -> None:
        _, embeddings = infer(self.model, self.images, len(self.data))
        k_means = KMeans(len(self.model.centres), n_init=20).fit(embeddings.numpy())
        self.model.centres.data.copy_(torch.from_numpy(k_means.cluster_centers_))
        # Capsule lengths differ by far less than the kernel's width of 1. Unscaled, every soft
        # assignment is nearly even, and the joint loss drifts until a few clusters hold everything.
        self.model.scale.fill_(
            1 / (KERNEL_WIDTH * (k_means.inertia_ / len(embeddings)) ** 0.5 + 1e-6)
        )

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.fit.learning_rate)


def fit_clusters(data: FeatureSet, recipe: Recipe, seed: int) -> tuple[Checkpoint, nn.Module]:
    lightning.seed_everything(seed, verbose=False)
    fit = build(ClustersFit, recipe.fit)
    checkpoint = Checkpoint("clusters", data.config, recipe.network, asdict(fit), data.folds)
    model = checkpoint.new_model()
    assert isinstance(model, ccan.Ccan)
    if len(data) < len(model.centres):
        raise DomactError(f"{len(data)} windows are too few for {len(model.centres)} clusters")
    task = _Task(model, data, fit)
    sample = torch.from_numpy(task.images(torch.randperm(len(data))[:STANDARDISING_ROWS].tolist()))
    model.fit_standardisation(sample)
    batches = shuffled_batches(len(data), fit.batch, task.make_batch)
    new_trainer(fit.pretraining_epochs + fit.epochs).fit(task, batches)
    return checkpoint, model.eval()
