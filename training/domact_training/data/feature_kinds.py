"""What can be cached of a window. A kind's `repr` holds all its parameters, and keys the cache."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from domact_edge.core.ndarrays import Floats
from domact_edge.features.config import FeatureConfig, MfccConfig, ScatteringConfig
from domact_edge.features.extractor import FeatureExtractor
from domact_edge.features.mfcc import Mfcc

Extract = Callable[[Floats], tuple[NDArray[Any], ...]]


class FeatureKind(Protocol):
    def extractor(self) -> Extract:
        """From (microphones, WINDOW_SAMPLES) to arrays whose shapes never change."""


@dataclass(frozen=True)
class ScatteringKind:
    config: ScatteringConfig

    def extractor(self) -> Extract:
        return FeatureExtractor(FeatureConfig(scattering=self.config)).scatter


@dataclass(frozen=True)
class MfccKind:
    config: MfccConfig

    def extractor(self) -> Extract:
        extract = FeatureExtractor(FeatureConfig(mfcc=self.config))
        return lambda samples: (extract.pooled_mfcc(samples),)


@dataclass(frozen=True)
class LogMelKind:
    """The DCASE baseline's: (channels, bands, frames), at the level that was recorded."""

    config: MfccConfig = field(default_factory=MfccConfig)
    lowest_hz: float = 50.0
    channels: int = 4
    """A window with fewer repeats them."""

    def extractor(self) -> Extract:
        mfcc = Mfcc(self.config, self.lowest_hz)

        def extract(samples: Floats) -> tuple[NDArray[Any], ...]:
            mels = [mfcc.log_mel(each - each.mean()).T for each in samples[: self.channels]]
            return (np.array([mels[each % len(mels)] for each in range(self.channels)], "f2"),)

        return extract
