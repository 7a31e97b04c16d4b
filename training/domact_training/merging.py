"""Joins classifiers into one whose members vote."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import nn

from domact_edge.core.errors import DomactError
from domact_edge.models.bundle import CLASSIFIER
from domact_training.checkpoints import Checkpoint, load_checkpoint
from domact_training.models.classifier import Classifier


def merge(folders: Sequence[Path]) -> tuple[Checkpoint, Classifier]:
    """Members that learned from different data make different errors."""
    checkpoints, loaded = zip(*(load_checkpoint(each, CLASSIFIER) for each in folders), strict=True)
    for folder, checkpoint in zip(folders, checkpoints, strict=True):
        if _shape(checkpoint) != _shape(checkpoints[0]):
            raise DomactError(
                f"{folder} differs from {folders[0]} in its labels, features or network; "
                "train both with like presets"
            )
    models = [model for model in loaded if isinstance(model, Classifier)]
    merged = models[0]
    merged.backbones = nn.ModuleList(each for model in models for each in model.backbones)
    merged.heads = nn.ModuleList(each for model in models for each in model.heads)
    merged.tag_heads = nn.ModuleList(each for model in models for each in model.tag_heads)
    kept = [model.rehearsal_set for model in models if model.rehearsal_set is not None]
    if len(kept) < len(models):
        merged.rehearsal_set = None
    else:
        rows = torch.arange(max(each.shape[1] for each in kept))
        merged.rehearsal_set = torch.cat([each[:, rows % each.shape[1]] for each in kept])
    network = {**checkpoints[0].network, "members": len(merged.heads)}
    folds = sorted({fold for checkpoint in checkpoints for fold in checkpoint.folds})
    return replace(checkpoints[0], network=network, folds=folds), merged


def _shape(checkpoint: Checkpoint) -> object:
    return checkpoint.labels, checkpoint.features.scattering, {**checkpoint.network, "members": 0}
