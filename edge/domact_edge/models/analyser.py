"""Runs a window's samples through the features and a bundle's models."""

import threading
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from domact_edge.audio.channels import working_channels
from domact_edge.core.activities import ABSENCE
from domact_edge.core.ndarrays import Floats
from domact_edge.features.extractor import FeatureExtractor, Features
from domact_edge.features.levels import Levelled
from domact_edge.features.ripple import spectral_ripple
from domact_edge.features.signature import Signature, spatial_signature
from domact_edge.features.stored import WindowFeatures
from domact_edge.models.bundle import CLASSIFIER, CLUSTERS, Bundle, Task
from domact_edge.models.inputs import model_input
from domact_edge.models.outputs import ModelOutputs
from domact_edge.models.runtimes.interface import AUTO, load_model, usable_runtimes
from domact_edge.models.sound_model import CLASSES, SoundModel

NOTHING = np.empty(0, np.float32)
SURELY_EMPTY = 0.5  # from this score of `absence`, the sound model changed next to no answer


@dataclass(frozen=True)
class Analysis:
    """All that can be said of a window without a home, or the windows before it."""

    channels: list[int]
    """The microphones that worked."""
    features: WindowFeatures
    outputs: ModelOutputs
    model_cluster: int
    sounds: dict[str, float]
    """A score from 0 to 1 for each of the bundle's sounds, whatever the others have."""


@dataclass(frozen=True)
class EarlyAnalysis:
    """What the classifier alone makes of less than a window. Its fields are as in `Analysis`."""

    channels: list[int]
    outputs: ModelOutputs
    """They have no capsules, so they belong to no cluster and cannot be stored."""
    sounds: dict[str, float]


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
        channels, working = _working(samples)
        if not channels:
            return None
        sound = self.extract.of_levelled(working)
        features = WindowFeatures(sound, spatial_signature(samples, channels))
        outputs, sounds = self._classify(sound, features.signature)
        outputs, cluster = self._cluster(sound, outputs)
        if self.sound_model:
            classes = np.zeros(CLASSES, np.float32)
            if outputs.scores[self._is_absence].sum() < SURELY_EMPTY:
                classes = self.sound_model(samples[channels[working.median]])
            features = replace(features, sound_classes=classes)
            outputs = replace(outputs, sound_classes=classes)
        return Analysis(channels, features, outputs, cluster, sounds)

    def early(self, samples: Floats) -> EarlyAnalysis | None:
        """Classify (microphones, 1 to 10 s of samples) as if they went on for a whole window.

        Return None if no microphone gives a signal.
        """
        channels, working = _working(samples)
        if not channels:
            return None
        sound = Features(*self.extract.scatter_repeated(working.one()), NOTHING, working.level_dbfs)
        outputs, sounds = self._classify(sound, spatial_signature(samples, channels))
        if self.sound_model:
            outputs = replace(outputs, sound_classes=np.zeros(CLASSES, np.float32))
        return EarlyAnalysis(channels, outputs, sounds)

    def outputs(self, features: WindowFeatures) -> tuple[ModelOutputs, int]:
        """Run both models on a window's features. Return their outputs and the CCAN's cluster."""
        outputs, _ = self._classify(features.sound, features.signature)
        return self._cluster(features.sound, replace(outputs, sound_classes=features.sound_classes))

    def run(self, task: Task, features: Features) -> tuple[Floats, Floats]:
        """Run one model, and return its scores and its embedding."""
        scores, embedding, *_ = self._invoke(task, features)
        return scores, embedding

    def _classify(
        self, sound: Features, signature: Signature
    ) -> tuple[ModelOutputs, dict[str, float]]:
        scores, embedding, *rest = self._invoke(CLASSIFIER, sound)
        embedding /= np.linalg.norm(embedding) + 1e-9
        ripple = spectral_ripple(sound.s1)
        sounds = zip(self.bundle.manifest.sounds, rest[0].tolist() if rest else (), strict=False)
        return ModelOutputs(scores, embedding, NOTHING, ripple, signature, NOTHING), dict(sounds)

    def _cluster(self, sound: Features, outputs: ModelOutputs) -> tuple[ModelOutputs, int]:
        assignments, capsules = self.run(CLUSTERS, sound)
        return replace(outputs, capsules=capsules), int(assignments.argmax())

    def _invoke(self, task: Task, features: Features) -> list[Floats]:
        with self._lock:
            return self._models[task](self._inputs[task](features))


def _working(samples: Floats) -> tuple[list[int], Levelled]:
    """Return the microphones that work, and their sound if there are any."""
    every = Levelled(samples)
    channels = working_channels(samples, every.powers)
    return channels, Levelled(samples[channels]) if 0 < len(channels) < len(samples) else every
