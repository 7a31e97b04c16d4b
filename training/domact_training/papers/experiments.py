"""Trains and scores each method once. A result on disk is not computed again."""

import csv
import json
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

from domact_edge.core.names import folder_name
from domact_edge.core.ndarrays import Floats
from domact_training.checkpoints import SETTINGS, load_checkpoint
from domact_training.data.clips import Clip, FirstChannel
from domact_training.data.datasets import hold_out
from domact_training.data.feeds import Feed, LogMelFeed
from domact_training.evaluation import score
from domact_training.fitting import inference
from domact_training.fitting.fit import Trained, fit_classifier, fit_clusters
from domact_training.fitting.hardware import describe, once_a_machine
from domact_training.fitting.loop import CURVES, Run
from domact_training.models.autoencoder import AutoencoderConfig
from domact_training.models.hgtr import gradient_histograms
from domact_training.papers.published import BASELINE, HGTR, ClassifierRow
from domact_training.recipes import Recipe, read_recipe

RESULT = "result.json"
PICTURED = "pictured.npz"
PICTURED_WINDOWS = 2_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Budget:
    """How much training each method gets. None leaves the presets as they are."""

    width: float = 1
    classifier_epochs: int | None = None
    cluster_epochs: int | None = None
    shuffle_and_mix: bool = False

    def classifier_recipe(self, preset: str) -> Recipe:
        """Return the preset within this budget.

        The DCASE baseline keeps its width, which is tiny already. Its epoch reads one channel of
        each clip, so it gets an epoch for each channel.
        """
        width, epochs = self.width, self.classifier_epochs
        if preset == BASELINE:
            width, epochs = 1, epochs and epochs * LogMelFeed.views
        return read_recipe("classifier", preset).changed(width, self.shuffle_and_mix, epochs=epochs)


class Experiments:
    def __init__(self, source: Path, clips: Sequence[Clip], budget: Budget, run: Run) -> None:
        self._source, self._clips, self._budget, self._run = source, clips, budget, run

    def classify(self, row: ClassifierRow, fold: str) -> None:
        """Train one classifier without `fold`, and score it on that fold."""
        fabric = self._run.fabric
        run = replace(self._run, folder=classifier_folder(self._run.folder, row, fold))
        if not self._begin(run):
            return
        clips = [clip for clip in self._clips if clip.activity]
        if row.one_microphone:
            clips = [FirstChannel(*astuple(clip)) for clip in clips]
        train, test = hold_out(self._source, clips, fold)
        recipe = self._budget.classifier_recipe(row.preset)
        checkpoint, model = _trained(run, lambda: fit_classifier(train, recipe, run))
        feed = once_a_machine(fabric, lambda: checkpoint.feed(test, run.workers))
        scores = score(feed, inference.answers(model, feed, fabric), checkpoint.labels)
        _write_result(run, asdict(scores), _training_cost(run))

    def cluster(self, preset: str, seed: int) -> None:
        """Fit one method without labels, and score it on the same clips, as the paper does."""
        budget, fabric = self._budget, self._run.fabric
        run = replace(self._run, folder=clusters_folder(self._run.folder, preset, seed), seed=seed)
        if not self._begin(run):
            return
        feed: Feed
        if preset == HGTR:
            feed = once_a_machine(fabric, lambda: LogMelFeed(self._clips, run.workers))
            started_s, embeddings = time.process_time(), _histograms(feed)
            k_means = KMeans(AutoencoderConfig.clusters, n_init=20, random_state=run.seed)
            clusters = k_means.fit_predict(embeddings)
            cost = {"cpu_seconds": time.process_time() - started_s}
        else:
            recipe = read_recipe("clusters", preset).changed(
                budget.width, pretraining_epochs=budget.cluster_epochs, epochs=budget.cluster_epochs
            )
            checkpoint, model = _trained(run, lambda: fit_clusters(self._clips, recipe, run))
            feed = once_a_machine(fabric, lambda: checkpoint.feed(self._clips, run.workers))
            assignments, embeddings = (
                each.numpy() for each in inference.infer(model, feed, fabric)
            )
            clusters, cost = assignments.argmax(axis=1), _training_cost(run)
        if fabric.is_global_zero:
            truth = np.array([clip.activity for clip in feed.data.clips])
            some = np.random.default_rng(0).permutation(np.flatnonzero(truth))[:PICTURED_WINDOWS]
            np.savez(run.folder / PICTURED, embeddings=embeddings[some], labels=truth[some])
        _write_result(run, asdict(score(feed, clusters, [])), cost)

    def _begin(self, run: Run) -> bool:
        if run.fabric.broadcast((run.folder / RESULT).exists()):
            return False
        log.info("%s", run.folder)
        run.folder.mkdir(parents=True, exist_ok=True)
        return True


def classifier_folder(out: Path, row: ClassifierRow, fold: str) -> Path:
    return out / "classifier" / row.name / f"fold-{folder_name(fold)}"


def clusters_folder(out: Path, preset: str, seed: int) -> Path:
    return out / "clusters" / preset / f"seed-{seed}"


def read_curves(folder: Path) -> list[dict[str, float]]:
    if not (folder / CURVES).exists():
        return []
    with (folder / CURVES).open(newline="") as file:
        return [{k: float(v) for k, v in row.items() if v} for row in csv.DictReader(file)]


def _trained(run: Run, fit: Callable[[], Trained]) -> Trained:
    """A kill may have come between the training and the scoring."""
    done = run.fabric.is_global_zero and (run.folder / SETTINGS).exists()
    checkpoint, model = run.fabric.broadcast(load_checkpoint(run.folder) if done else None) or fit()
    return checkpoint, model.to(run.fabric.device)


def _histograms(feed: Feed) -> Floats:
    batches = np.array_split(np.arange(len(feed)), len(feed) // inference.BATCH + 1)
    images = (feed.data.take(rows.tolist())[0].mean(axis=1) for rows in batches)
    return np.asarray(
        scale(np.concatenate([gradient_histograms(each) for each in images]).astype(float))
    )


def _training_cost(run: Run) -> dict[str, float]:
    curves = read_curves(run.folder)
    totals = {key: sum(row[key] for row in curves) for key in ("seconds", "cpu_seconds")}
    return {"epochs": len(curves), **totals}


def _write_result(run: Run, scores: dict[str, Any], cost: dict[str, float]) -> None:
    if run.fabric.is_global_zero:
        result = {"scores": scores, **cost, "hardware": describe(run.fabric)}
        (unfinished := run.folder / f"{RESULT}.unfinished").write_text(json.dumps(result))
        unfinished.replace(run.folder / RESULT)
