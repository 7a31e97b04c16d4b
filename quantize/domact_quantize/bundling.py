"""Quantizes both models, checks them against their float selves, and writes the bundle."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from domact_edge.errors import DomactError
from domact_edge.features.cepstra import cepstral_image
from domact_edge.features.config import FeatureConfig
from domact_edge.features.planes import Planes
from domact_edge.models.bundle import CLASSIFIER, CLUSTERS, Manifest, checksum
from domact_edge.models.runtime import OnnxModel
from domact_edge.ndarrays import Floats
from domact_quantize.onnx_export import export_int8
from domact_training.checkpoints import load_checkpoint
from domact_training.data.clips import Clip
from domact_training.data.feature_set import FeatureSet
from domact_training.fitting.trainer import infer

CALIBRATION_WINDOWS = 300
CHECKED_WINDOWS = 500


class _WithSoftmax(nn.Module):
    def __init__(self, classifier: nn.Module) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        logits, embedding = self.classifier(planes)
        return torch.softmax(logits, dim=-1), embedding


def write_bundle(
    classifier: Path,
    clusters: Path,
    clips: Sequence[Clip],
    out: Path,
    least_agreement: float,
    data_credits: str,
    workers: int | None,
) -> Manifest:
    classifier_settings, classifier_model = load_checkpoint(classifier, CLASSIFIER)
    clusters_settings, clusters_model = load_checkpoint(clusters, CLUSTERS)
    # Each model reads its own kind of feature, so any two checkpoints go together.
    config = FeatureConfig(classifier_settings.features.scattering, clusters_settings.features.mfcc)
    rng = np.random.default_rng(0)
    wanted = CALIBRATION_WINDOWS + CHECKED_WINDOWS
    data = FeatureSet(
        [clips[each] for each in rng.permutation(len(clips))[:wanted]], config, workers
    )
    if len(data) < 2:
        raise DomactError("calibration needs at least two windows of sound; give more recordings")
    rows = rng.permutation(len(data))[:wanted].tolist()
    planes = Planes(config.scattering)(data.take("s1", rows), data.take("s2", rows))
    files, scores = {}, {}
    for name, model, inputs in (
        (CLASSIFIER, _WithSoftmax(classifier_model), planes),
        (CLUSTERS, clusters_model, cepstral_image(data.take("mfcc", rows))),
    ):
        calibration, check = np.split(inputs, [min(CALIBRATION_WINDOWS, len(inputs) // 2)])
        files[f"{name}.onnx"] = content = export_int8(model, calibration)
        scores[f"{name}_int8_agreement"] = agreement = _agreement(model, OnnxModel(content), check)
        if agreement < least_agreement:
            raise DomactError(
                f"the INT8 {name} model agrees with float on only {agreement}% of windows; train "
                "longer, calibrate on sound like the training data, or lower --least-agreement"
            )
    manifest = Manifest(
        name=out.resolve().name,
        labels=classifier_settings.labels,
        features=config,
        checksums={file: checksum(content) for file, content in files.items()},
        training_folds=sorted({*classifier_settings.folds, *clusters_settings.folds}),
        scores=scores,
        credits=data_credits,
    )
    out.mkdir(parents=True, exist_ok=True)
    for file, content in files.items():
        (out / file).write_bytes(content)
    manifest.write(out)
    return manifest


def _agreement(model: nn.Module, quantized: OnnxModel, inputs: Floats) -> float:
    """Per cent of windows on which both give the same answer."""
    expected = infer(model, lambda rows: inputs[list(rows)], len(inputs))[0].argmax(dim=1).numpy()
    answers = np.array([quantized(each)[0].argmax() for each in inputs])
    return round(100 * float(np.mean(answers == expected)), 1)
