"""Fits an activity classifier."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import lightning
import numpy as np
import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn

from domact_edge.features.planes import Planes
from domact_training.checkpoints import Checkpoint
from domact_training.data.augmentation import Augmentation, Augmenter
from domact_training.data.clips import SOUND_JOINER
from domact_training.data.feature_set import FeatureSet
from domact_training.fitting.trainer import new_trainer, shuffled_batches
from domact_training.models.classifier import Classifier
from domact_training.recipes import Recipe, build

UNLABELLED_WEIGHT = 0.3  # how hard sounds of no activity are pushed towards even scores

Batch = tuple[Tensor, Tensor, Tensor]


@dataclass(frozen=True)
class ClassifierFit:
    epochs: int = 20
    batch: int = 64
    learning_rate: float = 2e-3
    weight_decay: float = 0.05
    label_smoothing: float = 0.05
    mixup: float = 0.0
    """The alpha of the Beta distribution that blends pairs of examples; 0 is off."""
    sound_weight: float = 0.0
    """The weight of a second task: naming the finer `sound` labels."""
    temperature: float = 1.0
    """Divides the logits after training. Choose it on held-out groups."""
    offsets: dict[str, float] = field(default_factory=dict)
    """Added to these labels' logits after that, to trade their recall for precision."""
    augmentation: dict[str, Any] = field(default_factory=dict)


class _Task(lightning.LightningModule):
    def __init__(self, model: Classifier, sounds: int, fit: ClassifierFit) -> None:
        super().__init__()
        self.model, self.fit = model, fit
        self.sound_heads = nn.ModuleList(nn.Linear(model.width, sounds) for _ in model.heads)

    def training_step(self, batch: Batch) -> Tensor:
        """Each member has its own loss and its own blend, so that they make different errors."""
        members = zip(self.model.backbones, self.model.heads, self.sound_heads, strict=True)
        losses = []
        for number, (backbone, head, sound_head) in enumerate(members, 1):
            planes, activities, sounds = batch
            if self.fit.mixup:
                share = float(torch.distributions.Beta(self.fit.mixup, self.fit.mixup).sample())
                planes, activities, sounds = (
                    each.lerp(each.roll(number, 0), share) for each in batch
                )
            embedding = backbone(planes)
            losses.append(
                nn.functional.cross_entropy(head(embedding), activities)
                + self.fit.sound_weight * nn.functional.cross_entropy(sound_head(embedding), sounds)
            )
        loss = torch.stack(losses).mean()
        self.log("loss", loss, on_step=False, on_epoch=True, prog_bar=True)
        return loss

    def configure_optimizers(self) -> OptimizerLRScheduler:
        fit = self.fit
        optimizer = torch.optim.AdamW(self.parameters(), weight_decay=fit.weight_decay, fused=True)
        steps = max(int(self.trainer.estimated_stepping_batches), 20)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, fit.learning_rate, steps, pct_start=0.15
        )
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


def _shares(names_by_row: Sequence[list[str]]) -> tuple[list[str], Tensor]:
    """All the names, and for each row an equal share on its own; zeros where it has none."""
    names = sorted({name for row in names_by_row for name in row} - {""})
    marks = np.array([[name in row for name in names] for row in names_by_row], np.float32)
    return names, torch.from_numpy(marks / marks.sum(axis=1, keepdims=True).clip(1))


def fit_classifier(data: FeatureSet, recipe: Recipe, seed: int) -> tuple[Checkpoint, nn.Module]:
    lightning.seed_everything(seed, verbose=False)
    fit = build(ClassifierFit, recipe.fit)
    labels, activities = _shares([[clip.activity] for clip in data.clips])
    labelled = activities.sum(dim=1, keepdim=True)
    evenness = labelled * fit.label_smoothing + (1 - labelled) * UNLABELLED_WEIGHT
    activities = activities * (1 - fit.label_smoothing) + evenness / len(labels)
    _, sounds = _shares([(clip.sound or clip.activity).split(SOUND_JOINER) for clip in data.clips])
    checkpoint = Checkpoint(
        "classifier", data.config, recipe.network, asdict(fit), data.folds, labels
    )
    model = Classifier(recipe.network, data.config.scattering, len(labels))
    augment = Augmenter(build(Augmentation, fit.augmentation), Planes(data.config.scattering), seed)

    def make(rows: list[int]) -> Batch:
        planes = augment(data.take("s1", rows), data.take("s2", rows))
        return torch.from_numpy(planes), activities[rows], sounds[rows]

    batches = shuffled_batches(len(data), fit.batch, make)
    new_trainer(fit.epochs).fit(_Task(model, sounds.shape[1], fit), batches)
    calibrate(model, labels, fit)
    return checkpoint, model.eval()


def calibrate(model: Classifier, labels: list[str], fit: ClassifierFit) -> None:
    offsets = torch.tensor([fit.offsets.get(label, 0.0) for label in labels])
    for name, parameter in model.heads.named_parameters():
        parameter.data /= fit.temperature
        if name.endswith("bias"):
            parameter.data += offsets
