"""Runs a window's samples through the features and a bundle's models."""

import threading
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from domact_edge.audio.channels import working_channels
from domact_edge.core.activities import ABSENCE
from domact_edge.core.ndarrays import Floats
from domact_edge.features.extractor import FeatureExtractor, Features, median_microphone
from domact_edge.features.ripple import spectral_ripple
from domact_edge.features.signature import spatial_signature
from domact_edge.features.stored import WindowFeatures
from domact_edge.models.bundle import CLASSIFIER, CLUSTERS, Bundle, Task
from domact_edge.models.inputs import model_input
from domact_edge.models.outputs import ModelOutputs
from domact_edge.models.runtimes.interface import AUTO, load_model, usable_runtimes
from domact_edge.models.sound_model import CLASSES, SoundModel

SURELY_EMPTY = 0.5  # from this score of `absence`, the sound model changed next to no answer


@dataclass(frozen=True)
class Analysis:
    """All that can be said of a window without a home, or the windows before it."""

    channels: list[int]
    """The microphones that worked."""
    features: WindowFeatures
    outputs: ModelOutputs
    model_cluster: int


class Analyser:
    def __init__(
        self,
        bundle: Bundle,
        runtime: str = AUTO,
        engines: Path | None = None,
        sound_model: SoundModel | None = None,
    ) -> None:
        self.sound_model = sound_model
        self.bundle, self.runtime = bundle, usable_runtimes(bundle, runtime)[0]
        config, entries = bundle.manifest.features, bundle.manifest.models
        self.extract = FeatureExtractor(config)
        self._inputs = {each.task: model_input(each.input, config) for each in entries}
        self._models = {
            each.task: load_model(bundle, each.name, self.runtime, engines) for each in entries
        }
        self._is_absence = np.array(bundle.manifest.labels) == ABSENCE
        self.ran_on = self._models[CLASSIFIER].ran_on
        self._lock = threading.Lock()  # the daemon's worker runs the same interpreters

    def __call__(self, samples: Floats) -> Analysis | None:
        """Analyse (microphones, WINDOW_SAMPLES). Return None if no microphone gives a signal."""
        if not (channels := working_channels(samples)):
            return None
        sound = self.extract(
            working := samples if len(channels) == len(samples) else samples[channels]
        )
        features = WindowFeatures(sound, spatial_signature(samples, channels))
        outputs, cluster = self.outputs(features)
        if self.sound_model:
            classes = np.zeros(CLASSES, np.float32)
            if outputs.scores[self._is_absence].sum() < SURELY_EMPTY:
                classes = self.sound_model(
                    working[median_microphone(working - working.mean(axis=1, keepdims=True))]
                )
            features = replace(features, sound_classes=classes)
            outputs = replace(outputs, sound_classes=classes)
        return Analysis(channels, features, outputs, cluster)

    def outputs(self, features: WindowFeatures) -> tuple[ModelOutputs, int]:
        """Run both models on a window's features. Return their outputs and the CCAN's cluster."""
        scores, embedding = self.run(CLASSIFIER, features.sound)
        assignments, capsules = self.run(CLUSTERS, features.sound)
        embedding /= np.linalg.norm(embedding) + 1e-9
        ripple = spectral_ripple(features.sound.s1)
        outputs = ModelOutputs(
            scores, embedding, capsules, ripple, features.signature, features.sound_classes
        )
        return outputs, int(assignments.argmax())

    def run(self, task: Task, features: Features) -> tuple[Floats, Floats]:
        """Run one model, and return its scores and its embedding."""
        with self._lock:
            return self._models[task](self._inputs[task](features))
