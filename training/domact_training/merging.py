"""Joins classifiers into one, whose members vote or whose weights are their average."""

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
    checkpoints, models = _load_alike(folders)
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
    return replace(checkpoints[0], network=network, folds=_folds(checkpoints)), merged


def blend(folders: Sequence[Path], share: float) -> tuple[Checkpoint, Classifier]:
    """Average the weights of a classifier and of one that went on from it, which has `share`.

    After Wortsman et al., the blend often keeps the strengths of both, at the cost of one.
    """
    checkpoints, models = _load_alike(folders)
    if len(models) != 2 or len(models[0].heads) != len(models[1].heads):
        raise DomactError("--blend takes two classifiers: one, and one that was trained --from it")
    start, later = (model.state_dict() for model in models)
    for name, weights in later.items():
        if weights.is_floating_point():
            weights.lerp_(start[name], 1 - share)
    return replace(checkpoints[1], folds=_folds(checkpoints)), models[1]


def _load_alike(folders: Sequence[Path]) -> tuple[Sequence[Checkpoint], list[Classifier]]:
    checkpoints, loaded = zip(*(load_checkpoint(each, CLASSIFIER) for each in folders), strict=True)
    for folder, checkpoint in zip(folders, checkpoints, strict=True):
        if _shape(checkpoint) != _shape(checkpoints[0]):
            raise DomactError(
                f"{folder} differs from {folders[0]} in its labels, features or network; "
                "train both with like presets"
            )
    return checkpoints, [model for model in loaded if isinstance(model, Classifier)]


def _folds(checkpoints: Sequence[Checkpoint]) -> list[str]:
    return sorted({fold for checkpoint in checkpoints for fold in checkpoint.folds})


def _shape(checkpoint: Checkpoint) -> object:
    return checkpoint.labels, checkpoint.features.scattering, {**checkpoint.network, "members": 0}
