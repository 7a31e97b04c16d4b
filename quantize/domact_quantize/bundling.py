"""Quantizes both models in every format, checks them, and writes the bundle."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from domact_edge.audio.demo import demo_windows
from domact_edge.audio.format import WINDOW_S
from domact_edge.core.errors import DomactError
from domact_edge.core.ndarrays import Floats
from domact_edge.features.config import FeatureConfig
from domact_edge.features.extractor import FeatureExtractor
from domact_edge.models.bundle import CLASSIFIER, CLUSTERS, MANIFEST, Manifest, ModelEntry, checksum
from domact_edge.models.reference import as_recorded, reference_sound
from domact_quantize.checking import Check, Limits
from domact_quantize.exporting import Exported
from domact_training.checkpoints import Checkpoint, Model
from domact_training.data.clips import Clip
from domact_training.models.classifier import ON_LOG_MEL, Classifier

CALIBRATION_WINDOWS = 300
CHECKED_WINDOWS = 500

Exporter = Callable[[nn.Module, Floats, bool], dict[str, Exported]]
"""From a model, its calibration inputs, and whether its first and last convolutions stay float."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BundleFile:
    name: str
    exported: Exported
    check: Check
    reference: list[float]


class _WithScores(nn.Module):
    """Turns a classifier's logits into the outputs that `runtimes.interface.Model` describes."""

    def __init__(self, classifier: Classifier) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(self, planes: Tensor) -> tuple[Tensor, ...]:
        summaries = self.classifier.summarise(planes)
        logits, embedding = self.classifier.classify(summaries)
        tags = [self.classifier.tag_logits(summaries).sigmoid()] if self.classifier.tags else []
        return torch.softmax(logits, dim=-1), embedding, *tags


def quantize(
    checkpoint: Checkpoint,
    model: Model,
    clips: Sequence[Clip],
    exporters: Sequence[Exporter],
    limits: Limits,
    workers: int | None,
) -> list[BundleFile]:
    if checkpoint.network.get("kind") == ON_LOG_MEL:
        raise DomactError("the DCASE baseline reads features that a board lacks; choose another")
    rng, wanted = np.random.default_rng(0), CALIBRATION_WINDOWS + CHECKED_WINDOWS
    feed = checkpoint.feed([clips[each] for each in rng.permutation(len(clips))[:wanted]], workers)
    if len(feed) < 2:
        raise DomactError("calibration needs at least two windows of sound; give more recordings")
    rows = rng.permutation(len(feed))[:wanted].tolist()
    split = min(CALIBRATION_WINDOWS, len(rows) // 2)
    # Recordings of one activity would leave the ranges too narrow for the others.
    varied = [reference_sound(), *(each.samples for each in demo_windows(WINDOW_S, 1))]
    synthetic = _inputs(checkpoint, varied)
    calibration, checked = np.concatenate([feed(rows[:split]), synthetic]), feed(rows[split:])
    truth = [feed.data.clips[row].activity for row in rows[split:]]
    network = _WithScores(model) if isinstance(model, Classifier) else model
    with torch.no_grad():
        batches = torch.split(torch.from_numpy(checked), 50)
        expected = torch.cat([network(batch)[0].argmax(dim=1) for batch in batches]).numpy()
    files = []
    for export in exporters:
        # Clusters lie close together, and those two layers cause most of the CCAN's INT8 error.
        for suffix, exported in export(network, calibration, checkpoint.kind == CLUSTERS).items():
            answers = np.array([exported.model(each)[0].argmax() for each in checked])
            name = f"{checkpoint.kind}.{suffix}"
            check = Check.of(expected, answers, checkpoint.labels, truth)
            check.enforce(name, limits)
            log.info("made %s", name)
            files.append(
                BundleFile(name, exported, check, as_recorded(exported.model(synthetic[0])[0]))
            )
    return files


def write_bundle(
    out: Path, classifier: Checkpoint, clusters: Checkpoint, files: list[BundleFile], credits: str
) -> None:
    scores = {f"{file.name} agreement": file.check.agreement for file in files}
    for file in files:
        if file.check.float_f1 is not None and file.check.int8_f1 is not None:
            # Not the F1 itself: the model may have trained on these windows.
            scores[f"{file.name} F1 change"] = round(file.check.int8_f1 - file.check.float_f1, 1)
    all_credits = dict.fromkeys([credits, classifier.credits, clusters.credits])
    manifest = Manifest(
        name=out.resolve().name,
        labels=classifier.labels,
        # Each model reads its own kind of feature, so any two checkpoints go together.
        features=FeatureConfig(classifier.features.scattering, clusters.features.mfcc),
        checksums={file.name: checksum(file.exported.content) for file in files},
        training_folds=sorted({*classifier.folds, *clusters.folds}),
        scores=scores,
        credits=" ".join(all_credits).strip(),
        reference={file.name: file.reference for file in files},
        models=(
            ModelEntry(classifier.kind, CLASSIFIER, classifier.input_kind),
            ModelEntry(clusters.kind, CLUSTERS, clusters.input_kind),
        ),
        sounds=tuple(classifier.network.get("tags", ())),
    )
    for file in files:
        (out / file.name).write_bytes(file.exported.content)
    (out / MANIFEST).write_text(manifest.text)


def _inputs(checkpoint: Checkpoint, windows: Sequence[Floats]) -> Floats:
    extract, as_input = FeatureExtractor(checkpoint.features), checkpoint.input
    return np.array([as_input(extract(samples)) for samples in windows])
