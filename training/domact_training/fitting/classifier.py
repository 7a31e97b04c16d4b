"""Fits an activity classifier."""

import logging
from dataclasses import asdict, dataclass
from functools import partial

import lightning
import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn

from domact_edge.errors import DomactError
from domact_edge.features.planes import Planes
from domact_training.checkpoints import Checkpoint
from domact_training.data.feature_set import FeatureSet
from domact_training.fitting.trainer import new_trainer, shuffled_batches
from domact_training.recipes import Recipe, build

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ClassifierFit:
    epochs: int = 20
    batch: int = 64
    learning_rate: float = 2e-3
    weight_decay: float = 0.05


class _Task(lightning.LightningModule):
    def __init__(self, model: nn.Module, fit: ClassifierFit) -> None:
        super().__init__()
        self.model, self.fit = model, fit

    def training_step(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        planes, targets = batch
        loss = nn.functional.cross_entropy(self.model(planes)[0], targets, label_smoothing=0.05)
        self.log("loss", loss, on_step=False, on_epoch=True, prog_bar=True)
        return loss

    def configure_optimizers(self) -> OptimizerLRScheduler:
        fit = self.fit
        optimizer = torch.optim.AdamW(self.parameters(), weight_decay=fit.weight_decay)
        steps = int(self.trainer.estimated_stepping_batches)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, fit.learning_rate, steps)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


def fit_classifier(data: FeatureSet, recipe: Recipe, seed: int) -> tuple[Checkpoint, nn.Module]:
    lightning.seed_everything(seed, verbose=False)
    fit = build(ClassifierFit, recipe.fit)
    labels = sorted({clip.activity for clip in data.clips})
    folds = sorted({clip.fold for clip in data.clips} - {""})
    checkpoint = Checkpoint("classifier", data.config, recipe.network, asdict(fit), folds, labels)
    model = checkpoint.new_model()
    planes = Planes(data.config.scattering)
    targets = torch.tensor([labels.index(clip.activity) for clip in data.clips])

    def make(rows: list[int]) -> tuple[Tensor, Tensor]:
        return torch.from_numpy(planes(data.take("s1", rows), data.take("s2", rows))), targets[rows]

    new_trainer(fit.epochs).fit(_Task(model, fit), shuffled_batches(len(data), fit.batch, make))
    return checkpoint, model.eval()
