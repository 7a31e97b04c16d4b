"""Runs a model over a whole set."""

import math

import torch
from lightning.fabric import Fabric
from torch import Tensor, nn

from domact_edge.core.ndarrays import Integers
from domact_training.data.feeds import Feed

BATCH = 64


@torch.no_grad()
def infer(model: nn.Module, feed: Feed, fabric: Fabric | None = None) -> tuple[Tensor, Tensor]:
    """Both outputs for every row, on the CPU. The processes of a `fabric` share the work."""
    rank, ranks = (fabric.global_rank, fabric.world_size) if fabric else (0, 1)
    share = math.ceil(len(feed) / ranks)
    rows = torch.arange(rank * share, (rank + 1) * share) % len(feed)
    was_training, device = model.training, next(model.parameters()).device
    model.eval()
    outputs: list[Tensor] = []
    for at in range(0, share, BATCH):
        parts = model(torch.from_numpy(feed(rows[at : at + BATCH].tolist())).to(device))
        # Allocated once: small tensors that outlive each batch would fragment the heap.
        outputs = outputs or [each.new_empty(share * feed.views, each.shape[1]) for each in parts]
        for output, part in zip(outputs, parts, strict=True):
            output[at * feed.views :][: len(part)] = part
    model.train(was_training)
    if fabric and ranks > 1:
        outputs = [each.flatten(0, 1) for each in fabric.all_gather(outputs)]
    first, second = (each[: len(feed) * feed.views].cpu() for each in outputs)
    return first, second


def answers(model: nn.Module, feed: Feed, fabric: Fabric | None = None) -> Integers:
    """The best class or cluster for every row. The chances of a row's views are averaged."""
    chances = infer(model, feed, fabric)[0].softmax(dim=1).reshape(len(feed), feed.views, -1)
    return chances.mean(dim=1).argmax(dim=1).numpy()
