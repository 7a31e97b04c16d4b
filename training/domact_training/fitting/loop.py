"""The one training loop: seeded, shared among processes, and able to go on after a kill."""

import csv
import logging
import os
import pickle
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning.fabric import Fabric
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from domact_edge.core.errors import DomactError
from domact_edge.core.ndarrays import Integers

PROGRESS = "progress.pt"
CURVES = "curves.csv"
LOADERS_A_GPU = 6

Batch = tuple[Tensor, ...]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    fabric: Fabric
    folder: Path
    seed: int = 0
    workers: int | None = None
    """Processes that compute features; None is one a core."""


class Task(nn.Module):
    """What is to be learned. `forward` takes a batch and gives its loss."""

    epochs: int
    batch_size: int
    """Over all processes together."""
    finished = False

    def new_optimizer(self) -> torch.optim.Optimizer:
        raise NotImplementedError

    def learning_rate(self, progress: float) -> float:
        """When so much, from 0 to 1, of the epochs is done."""
        raise NotImplementedError

    def epoch_rows(self, rng: np.random.Generator) -> Integers:
        raise NotImplementedError

    def batch(self, rng: np.random.Generator, rows: Sequence[int]) -> Batch:
        """On the CPU, and perhaps in another process."""
        raise NotImplementedError

    def end_epoch(self, epochs_done: int, fabric: Fabric) -> dict[str, float]:
        """Figures for the curves. Every process calls it, and all must agree on `finished`."""
        return {}


class _Epoch(Dataset[Batch]):
    """This process's batches. Each depends only on the seed and its place in the run."""

    def __init__(self, task: Task, run: Run, epoch: int) -> None:
        rank, ranks = run.fabric.global_rank, run.fabric.world_size
        self._task, self._seed = task, [run.seed, epoch, rank]
        rows = task.epoch_rows(np.random.default_rng([run.seed, epoch]))
        # Batch normalisation needs two rows, so a last short batch is left out.
        size = max(min(task.batch_size, len(rows)) // ranks, 2)
        steps = max(len(rows) // (size * ranks), 1)
        self._rows = np.resize(rows, (steps, ranks, size))[:, rank]

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([*self._seed, step, 1])
        return self._task.batch(rng, self._rows[step].tolist())


def train(task: Task, run: Run, identity: str) -> None:
    """`identity` says what is trained on what: only a run with the same one is taken up again."""
    fabric = run.fabric
    task.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    wrapped, optimizer = fabric.setup(task, task.new_optimizer())
    curves: list[dict[str, float]] = []
    if saved := _saved_progress(run, identity):
        task.load_state_dict(saved["task"])
        optimizer.load_state_dict(saved["optimizer"])
        curves, task.finished = saved["curves"], saved["finished"]
        log.info("going on after epoch %d", len(curves))
    while len(curves) < task.epochs and not task.finished:
        started_s, started_cpu_s = time.perf_counter(), time.process_time()
        figures = {"loss": _train_epoch(task, wrapped, optimizer, run, len(curves))}
        figures |= task.end_epoch(len(curves) + 1, fabric)
        log.info(
            "epoch %d: %s", len(curves) + 1, ", ".join(f"{k} {v:.4g}" for k, v in figures.items())
        )
        seconds = {
            "seconds": time.perf_counter() - started_s,
            "cpu_seconds": time.process_time() - started_cpu_s,
        }
        curves.append({"epoch": len(curves) + 1, **seconds, **figures})
        if fabric.is_global_zero:
            states = {"task": task.state_dict(), "optimizer": optimizer.state_dict()}
            progress = {"identity": identity, "curves": curves, "finished": task.finished}
            _save_progress(run.folder, states | progress)
    task.eval().to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]


def _train_epoch(task: Task, wrapped: nn.Module, optimizer: Any, run: Run, epoch: int) -> float:
    fabric, batches = run.fabric, _Epoch(task, run, epoch)
    seeds = np.random.SeedSequence([run.seed, epoch, fabric.global_rank])
    torch.manual_seed(int(seeds.generate_state(1)[0]))
    on_gpu = fabric.device.type == "cuda"
    loaders = min(LOADERS_A_GPU, os.cpu_count() or 1, len(batches) // 8) * on_gpu
    loader = DataLoader(batches, batch_size=None, num_workers=loaders, pin_memory=on_gpu)
    hidden = None if fabric.is_global_zero else True
    total = torch.zeros((), device=fabric.device)
    task.train()
    for step, batch in enumerate(
        tqdm(loader, f"epoch {epoch + 1}/{task.epochs}", leave=False, disable=hidden)
    ):
        for group in optimizer.param_groups:
            group["lr"] = task.learning_rate((epoch + step / len(batches)) / task.epochs)
        loss = wrapped(*fabric.to_device(batch))
        optimizer.zero_grad()
        fabric.backward(loss)
        optimizer.step()
        total += loss.detach()
    mean: Any = fabric.all_reduce(total / len(batches))
    if not mean.isfinite():
        raise DomactError("training diverged; lower the preset's learning_rate, in a new --out")
    return float(mean)


def _saved_progress(run: Run, identity: str) -> dict[str, Any] | None:
    path, saved = run.folder / PROGRESS, None
    if run.fabric.is_global_zero and path.exists():
        try:
            saved = torch.load(path, "cpu", weights_only=True)  # which runs no pickled code
        except (pickle.UnpicklingError, RuntimeError, EOFError):
            saved = {}
    saved = run.fabric.broadcast(saved)
    if saved is not None and saved.get("identity") != identity:
        raise DomactError(
            f"{path} is damaged, or from an unfinished run with other data or settings; repeat "
            "that run's command, give another --out, or delete the file"
        )
    return saved


def _save_progress(folder: Path, progress: dict[str, Any]) -> None:
    torch.save(progress, unfinished := folder / f"{PROGRESS}.unfinished")
    unfinished.replace(folder / PROGRESS)
    with (folder / CURVES).open("w", newline="") as file:
        writer = csv.DictWriter(file, progress["curves"][-1])
        writer.writeheader()
        writer.writerows(progress["curves"])
