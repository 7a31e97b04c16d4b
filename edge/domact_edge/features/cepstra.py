"""Pooled MFCCs as the clustering model sees them."""

from domact_edge.features.config import MfccConfig
from domact_edge.ndarrays import Floats


def image_shape(config: MfccConfig) -> tuple[int, ...]:
    return 1, config.coefficients, config.steps


def cepstral_image(mfcc: Floats) -> Floats:
    """(..., 2, coefficients, steps) to (..., 1, coefficients, steps)."""
    return mfcc[..., :1, :, :]
