"""Turns features into a model's input. The board, training and quantizing all call this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from domact_edge.core.ndarrays import Floats
from domact_edge.features.cepstra import cepstral_image, image_shape
from domact_edge.features.config import FeatureConfig
from domact_edge.features.extractor import Features
from domact_edge.features.planes import Planes

InputKind = Literal["planes", "cepstra"]


@dataclass(frozen=True)
class ModelInput:
    """One kind of input: which features it reads, how they are normalised, and its shape."""

    reads: tuple[str, ...]
    """The fields of `Features` that `normalise` takes, in order."""
    normalise: Callable[..., Floats]
    """Takes those arrays, for one window or for a batch."""
    shape: tuple[int, ...]

    def __call__(self, features: Features) -> Floats:
        """Return the input for one window."""
        return self.normalise(*(getattr(features, name) for name in self.reads))


def model_input(kind: InputKind, config: FeatureConfig) -> ModelInput:
    """Return the input of that kind for features with these parameters."""
    if kind == "planes":
        planes = Planes(config.scattering)
        return ModelInput(("s1", "s2"), planes, planes.shape)
    return ModelInput(("mfcc",), cepstral_image, image_shape(config.mfcc))
