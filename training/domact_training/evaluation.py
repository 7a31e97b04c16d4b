"""Scores a checkpoint or a bundle on labelled clips."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from domact_edge.core.errors import DomactError
from domact_edge.core.names import fold_name
from domact_edge.core.ndarrays import Integers
from domact_edge.models.bundle import CLASSIFIER, MANIFEST, Bundle
from domact_edge.models.runtimes.interface import load_model, usable_runtimes
from domact_training.data.clips import Clip
from domact_training.data.feeds import CepstralFeed, Feed, PlaneFeed
from domact_training.scores import ClassifierScores, ClusterScores

Scores = dict[str, ClassifierScores | ClusterScores]
"""By the kind of model."""

log = logging.getLogger(__name__)


def evaluate(model: Path, clips: Sequence[Clip], runtime: str, workers: int | None) -> Scores:
    labelled = [clip for clip in clips if clip.activity]
    if not labelled:
        raise DomactError("no recording has a label; put each in a folder named after its activity")
    if (model / MANIFEST).exists():
        return _of_bundle(Bundle(model), labelled, runtime, workers)
    return _of_checkpoint(model, labelled, workers)


def _of_bundle(bundle: Bundle, clips: Sequence[Clip], runtime: str, workers: int | None) -> Scores:
    manifest = bundle.manifest
    scores: Scores = {}
    _warn_if_trained_on(manifest.training_folds, clips)
    runtime = usable_runtimes(bundle, runtime)[0]
    for entry in manifest.models:
        feed: Feed = (
            PlaneFeed(clips, manifest.features.scattering, workers)
            if entry.input == "planes"
            else CepstralFeed(clips, manifest.features.mfcc, workers)
        )
        kind, model = entry.task, load_model(bundle, entry.name, runtime)
        answers = np.array([model(feed([row])[0])[0].argmax() for row in range(len(feed))])
        scores[kind] = score(feed, answers, manifest.labels if kind == CLASSIFIER else [])
    return scores


def _of_checkpoint(folder: Path, clips: Sequence[Clip], workers: int | None) -> Scores:
    from domact_training.checkpoints import load_checkpoint  # a bundle needs no torch
    from domact_training.fitting.hardware import launch
    from domact_training.fitting.inference import answers

    checkpoint, model = load_checkpoint(folder)
    if checkpoint.kind == CLASSIFIER:
        _warn_if_trained_on(checkpoint.folds, clips)
    feed = checkpoint.feed(clips, workers)
    found = answers(model.to(launch().device), feed)
    return {checkpoint.kind: score(feed, found, checkpoint.labels)}


def score(feed: Feed, answers: Integers, labels: Sequence[str]) -> ClassifierScores | ClusterScores:
    """The answers are places in `labels`, or with none, clusters. Unlabelled rows do not count."""
    rows = [row for row, clip in enumerate(feed.data.clips) if clip.activity]
    truth, answered = [feed.data.clips[row].activity for row in rows], answers[rows].tolist()
    if not labels:
        return ClusterScores.of(truth, answered)
    names = [fold_name(label) for label in labels]
    return ClassifierScores.of(truth, [names[each] for each in answered])


def _warn_if_trained_on(folds: Sequence[str], clips: Sequence[Clip]) -> None:
    if shared := sorted({clip.fold for clip in clips} & set(folds)):
        log.warning(
            "the model trained on folds named %s; if those are these, leave them out with --folds",
            ", ".join(shared),
        )
