"""What both training loops share."""

import logging
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import lightning
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from domact_edge.ndarrays import Floats

INFERENCE_BATCH = 128


def new_trainer(epochs: int) -> lightning.Trainer:
    """On a GPU when there is one."""
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", module="lightning")
    return lightning.Trainer(
        max_epochs=epochs,
        devices=1,
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
        enable_progress_bar=sys.stderr.isatty(),
    )


def shuffled_batches(rows: int, batch: int, make: Callable[[list[int]], Any]) -> DataLoader[int]:
    """`make` turns a list of row numbers into a batch."""
    numbers: Any = range(rows)
    # Batch normalisation cannot train on a last batch of one.
    return DataLoader(numbers, min(batch, rows), shuffle=True, collate_fn=make, drop_last=True)


@torch.no_grad()
def infer(
    model: nn.Module, inputs: Callable[[Sequence[int]], Floats], rows: int
) -> tuple[Tensor, Tensor]:
    """Both outputs of a model for every row, on the CPU."""
    was_training, device = model.training, next(model.parameters()).device
    model.eval()
    outputs = [
        model(torch.from_numpy(inputs(range(rows)[at : at + INFERENCE_BATCH])).to(device))
        for at in range(0, rows, INFERENCE_BATCH)
    ]
    model.train(was_training)
    first, second = (torch.cat(parts).cpu() for parts in zip(*outputs, strict=True))
    return first, second
