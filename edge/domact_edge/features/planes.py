"""Normalises scattering for the classifiers, as planes of band by time that ignore the gain."""

import math

import numpy as np

from domact_edge.audio.format import WINDOW_SAMPLES
from domact_edge.core.ndarrays import Floats
from domact_edge.features import filter_bank
from domact_edge.features.config import ScatteringConfig

FIRST_ORDER_PLANES = 2
DEPTH = 1e-3  # bands 60 dB under the mean are empty, whether by a filter, a codec or a gate
FLOOR_QUANTILE = 0.1


def noise_ratio(band: filter_bank.Morlet, modulation: filter_bank.Morlet) -> float:
    """Return the S2 / S1 of steady noise, whose envelope is Rayleigh with a Gaussian spectrum."""
    hertz = np.linspace(-4, 4, 801) * band.sigma_hz
    density = filter_bank.gaussian(hertz, band.sigma_hz)
    passed = np.sum(density * modulation.response(hertz) ** 2) / density.sum()
    return float(np.sqrt((1 - np.pi / 4) * passed))


def floor_of(bands: Floats) -> Floats:
    """Return each band's level when it is quiet: (..., frames) to (..., 1)."""
    rank = int(FLOOR_QUANTILE * bands.shape[-1])
    return np.sort(bands)[..., rank : rank + 1]


class Planes:
    """Plane 0 is log S1 less its mean, plane 1 is log S1 above each band's own floor, and each
    further plane is log(S2 / S1) at one modulation rate, zero for steady noise or no such path.
    """

    def __init__(self, config: ScatteringConfig) -> None:
        bands = filter_bank.first_order(config)
        self.parents = filter_bank.parent_counts(config)
        self.count = FIRST_ORDER_PLANES + len(self.parents)
        self.bands = len(bands)
        self.shape = self.count, self.bands, math.ceil(WINDOW_SAMPLES / config.hop_samples)
        ratios = [
            noise_ratio(band, modulation)
            for modulation, parents in zip(
                filter_bank.second_order(config), self.parents, strict=True
            )
            for band in bands[:parents]
        ]
        self._over_noise = 1 / np.array(ratios, np.float32)[:, None]

    def __call__(self, s1: Floats, s2: Floats) -> Floats:
        """Turn (..., bands, frames) and (..., paths, frames) into (..., planes, bands, frames)."""
        empty = DEPTH * s1.mean(axis=(-2, -1), keepdims=True) + np.float32(1e-12)
        log_s1 = np.log(s1 + empty)
        log_s2 = np.log(s2 * self._over_noise + empty)
        planes = np.zeros((*s1.shape[:-2], self.count, *s1.shape[-2:]), np.float32)
        planes[..., 0, :, :] = log_s1 - log_s1.mean(axis=(-2, -1), keepdims=True)
        planes[..., 1, :, :] = log_s1 - floor_of(log_s1)
        row = 0
        for plane, parents in enumerate(self.parents, FIRST_ORDER_PLANES):
            paths = log_s2[..., row : row + parents, :]
            planes[..., plane, :parents, :] = paths - log_s1[..., :parents, :]
            row += parents
        return planes
