"""From a window's samples to what the models make of it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from domact_edge.audio.channels import working_channels
from domact_edge.core.ndarrays import Floats
from domact_edge.features.cepstra import cepstral_image
from domact_edge.features.extractor import FeatureExtractor, Features
from domact_edge.features.planes import Planes
from domact_edge.features.ripple import spectral_ripple
from domact_edge.features.signature import spatial_signature
from domact_edge.models.bundle import CLASSIFIER, CLUSTERS, Bundle
from domact_edge.models.runtimes.interface import AUTO, load_model, usable_runtimes
from domact_edge.models.traces import Example, Trace


@dataclass(frozen=True)
class Analysis:
    """All that can be said of a window without a home, or the windows before it."""

    channels: list[int]
    """The microphones that worked."""
    example: Example
    trace: Trace
    model_cluster: int


class Analyser:
    def __init__(self, bundle: Bundle, runtime: str = AUTO, engines: Path | None = None) -> None:
        self.bundle, self.runtime = bundle, usable_runtimes(bundle, runtime)[0]
        self.extract = FeatureExtractor(bundle.manifest.features)
        self._planes = Planes(bundle.manifest.features.scattering)
        self._classifier = load_model(bundle, CLASSIFIER, self.runtime, engines)
        self._clusters = load_model(bundle, CLUSTERS, self.runtime, engines)
        self.ran_on = self._classifier.ran_on

    def __call__(self, samples: Floats) -> Analysis | None:
        """None when no microphone gives a signal, which says nothing about the room."""
        if not (channels := working_channels(samples)):
            return None
        features = self.extract(samples if len(channels) == len(samples) else samples[channels])
        example = Example(features, spatial_signature(samples, channels))
        return Analysis(channels, example, *self.trace(example))

    def trace(self, example: Example) -> tuple[Trace, int]:
        """And the CCAN's cluster."""
        scores, embedding = self.classify(example.features)
        assignments, capsules = self.cluster(example.features)
        embedding /= np.linalg.norm(embedding) + 1e-9
        ripple = spectral_ripple(example.features.s1)
        return Trace(scores, embedding, capsules, ripple, example.signature), int(
            assignments.argmax()
        )

    def classify(self, features: Features) -> tuple[Floats, Floats]:
        return self._classifier(self._planes(features.s1, features.s2))

    def cluster(self, features: Features) -> tuple[Floats, Floats]:
        return self._clusters(cepstral_image(features.mfcc))
