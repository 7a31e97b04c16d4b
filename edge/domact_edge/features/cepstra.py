"""Normalises pooled MFCCs as the clustering model sees them."""

import numpy as np

from domact_edge.core.ndarrays import Floats
from domact_edge.features.config import MfccConfig

CHANNELS = ("in_time", "by_loudness", "over_floor", "flutter", "roughness")
FLOOR_SHARE = 0.18  # of the steps, the quietest
SOFT_LIMIT_DB = 5.0
STILLNESS_DB = 0.5


def image_shape(config: MfccConfig) -> tuple[int, ...]:
    return len(CHANNELS), config.coefficients, config.steps


def cepstral_image(mfcc: Floats) -> Floats:
    """Turn (..., 3, coefficients, steps) into (..., CHANNELS, coefficients, steps).

    The first channel is the plain MFCCs. The others put the steps in order of loudness, since it
    says nothing about an activity when in a window it was loud. The last three do not change
    with the colouring of a room or microphone, which adds a constant to each coefficient.
    """
    ordered = np.take_along_axis(mfcc, np.argsort(mfcc[..., :1, :1, :], axis=-1), axis=-1)
    means, deviations, changes = np.moveaxis(ordered, -3, 0)
    floor = means[..., : max(1, int(FLOOR_SHARE * means.shape[-1]))].mean(axis=-1, keepdims=True)
    over_floor = np.arcsinh((means - floor) / SOFT_LIMIT_DB)
    flutter = np.log(deviations + STILLNESS_DB)
    roughness = np.log(changes + STILLNESS_DB) - flutter
    return np.stack([mfcc[..., 0, :, :], means, over_floor, flutter, roughness], axis=-3)
