"""From a window of samples to what the models make of it."""

from dataclasses import dataclass

from domact_edge.features.cepstra import cepstral_image
from domact_edge.features.extractor import FeatureExtractor, Features
from domact_edge.features.planes import Planes
from domact_edge.models.bundle import CLASSIFIER, CLUSTERS, Bundle
from domact_edge.models.runtime import OnnxModel
from domact_edge.ndarrays import Floats


@dataclass(frozen=True)
class Analysis:
    scores: dict[str, float]
    """By activity; they sum to 1."""
    cluster: int
    level_dbfs: float


class Analyser:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.extract = FeatureExtractor(bundle.manifest.features)
        self._planes = Planes(bundle.manifest.features.scattering)
        self._classifier = OnnxModel(bundle.read(f"{CLASSIFIER}.onnx"))
        self._clusters = OnnxModel(bundle.read(f"{CLUSTERS}.onnx"))

    def __call__(self, samples: Floats) -> Analysis:
        """`samples` is (microphones, WINDOW_SAMPLES)."""
        features = self.extract(samples)
        scores, _ = self.classify(features)
        assignments, _ = self.cluster(features)
        by_activity = dict(zip(self.bundle.manifest.labels, scores.tolist(), strict=True))
        return Analysis(by_activity, int(assignments.argmax()), features.level_dbfs)

    def classify(self, features: Features) -> tuple[Floats, Floats]:
        return self._classifier(self._planes(features.s1, features.s2))

    def cluster(self, features: Features) -> tuple[Floats, Floats]:
        return self._clusters(cepstral_image(features.mfcc))
