"""From rows of cached features to what a network takes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from domact_edge.core.ndarrays import Floats
from domact_edge.features.config import FeatureConfig, MfccConfig, ScatteringConfig
from domact_edge.models.inputs import model_input
from domact_training.data.augmentation import Augmentation, Augmenter
from domact_training.data.clips import Clip
from domact_training.data.feature_kinds import LogMelKind, MfccKind, ScatteringKind
from domact_training.data.feature_set import FeatureSet


class Feed(ABC):
    data: FeatureSet
    views = 1
    """So many inputs stand for a row, one after another, and their scores are averaged."""

    def __len__(self) -> int:
        return len(self.data)

    @abstractmethod
    def __call__(self, rows: Sequence[int]) -> Floats:
        """The rows as they are."""

    def varied(self, rng: np.random.Generator, rows: Sequence[int]) -> Floats:
        """One input a row, for training."""
        return self(rows)


class PlaneFeed(Feed):
    def __init__(
        self,
        clips: Sequence[Clip],
        config: ScatteringConfig,
        workers: int | None,
        augmentation: Augmentation | None = None,
    ) -> None:
        self.data = FeatureSet(clips, ScatteringKind(config), workers)
        self._input = model_input("planes", FeatureConfig(scattering=config))
        self._augment = Augmenter(augmentation or Augmentation(), config)

    def __call__(self, rows: Sequence[int]) -> Floats:
        return self._input.normalise(*self.data.take(rows))

    def varied(self, rng: np.random.Generator, rows: Sequence[int]) -> Floats:
        return self._augment(rng, *self.data.take(rows))


class LogMelFeed(Feed):
    """Each channel is an example of its own."""

    views = LogMelKind.channels

    def __init__(self, clips: Sequence[Clip], workers: int | None) -> None:
        self.data = FeatureSet(clips, LogMelKind(), workers)

    def __call__(self, rows: Sequence[int]) -> Floats:
        (mels,) = self.data.take(rows)
        return mels.reshape(-1, *mels.shape[2:])

    def varied(self, rng: np.random.Generator, rows: Sequence[int]) -> Floats:
        (mels,) = self.data.take(rows)
        return mels[np.arange(len(rows)), rng.integers(self.views, size=len(rows))]


class CepstralFeed(Feed):
    def __init__(self, clips: Sequence[Clip], config: MfccConfig, workers: int | None) -> None:
        self.data = FeatureSet(clips, MfccKind(config), workers)
        self._input = model_input("cepstra", FeatureConfig(mfcc=config))

    def __call__(self, rows: Sequence[int]) -> Floats:
        return self._input.normalise(*self.data.take(rows))
