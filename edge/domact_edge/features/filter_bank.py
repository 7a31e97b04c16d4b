"""Builds Morlet wavelets and their low-pass, with the centres and widths that Kymatio uses."""

import math
from dataclasses import dataclass

import numpy as np

from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.core.ndarrays import Doubles
from domact_edge.features.config import ScatteringConfig


@dataclass(frozen=True)
class Morlet:
    centre_hz: float
    sigma_hz: float

    def response(self, hertz: Doubles) -> Doubles:
        """Return g(f - centre) - g(centre) g(f): a Gaussian, less what makes it zero at 0 Hz."""
        at_zero = math.exp(-0.5 * (self.centre_hz / self.sigma_hz) ** 2)
        band = gaussian(hertz - self.centre_hz, self.sigma_hz)
        return band - at_zero * gaussian(hertz, self.sigma_hz)


def gaussian(offset: Doubles, sigma: float) -> Doubles:
    return np.exp(-0.5 * (offset / sigma) ** 2)


def morlet_bank(per_octave: int, lowest_hz: float, highest_hz: float = math.inf) -> list[Morlet]:
    """Return constant-Q wavelets from high to low; neighbours cross at half power."""
    step = 2 ** (-1 / per_octave)
    relative_sigma = (1 - step) / (1 + step) / math.sqrt(math.log(2))
    top_hz = SAMPLE_RATE_HZ * max(1 / (1 + 2 ** (3 / per_octave)), 0.35)
    count = math.floor(per_octave * math.log2(top_hz / lowest_hz)) + 1
    centres = (top_hz * step**index for index in range(count))
    return [Morlet(hz, hz * relative_sigma) for hz in centres if hz <= highest_hz]


def first_order(config: ScatteringConfig) -> list[Morlet]:
    return morlet_bank(config.wavelets_per_octave, config.lowest_band_hz)


def second_order(config: ScatteringConfig) -> list[Morlet]:
    return morlet_bank(1, config.lowest_modulation_hz, config.highest_modulation_hz)


def parent_counts(config: ScatteringConfig) -> list[int]:
    """Return how many of the highest bands are wide enough to carry each second-order wavelet.

    The rows of S2 are in this order: by modulation, and within one by band.
    """
    bands = first_order(config)
    return [
        sum(2 * band.sigma_hz > modulation.centre_hz for band in bands)
        for modulation in second_order(config)
    ]


def lowpass_sigma_hz(config: ScatteringConfig) -> float:
    return 0.1 * SAMPLE_RATE_HZ / config.averaging_samples
