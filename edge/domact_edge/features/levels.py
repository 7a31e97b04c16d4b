"""Takes a sound's DC offset and gain out of it, so that no feature depends on them."""

import math

import numpy as np

from domact_edge.audio.channels import offsets_and_powers
from domact_edge.core.ndarrays import Floats

SILENCE_POWER = 1e-20


class Levelled:
    """Gives (microphones, samples) with no offset and a mean power of 1.

    Only the rows that are asked for are computed, since all of them do not fit in a cache.
    """

    def __init__(self, samples: Floats) -> None:
        self._samples = samples
        self._offsets, self.powers = offsets_and_powers(samples)
        powers = self.powers.tolist()
        power = max(sum(powers) / len(powers), SILENCE_POWER)
        self._gain = np.float32(power**-0.5)
        self.level_dbfs = 10 * math.log10(power)
        self.median = sorted(range(len(samples)), key=powers.__getitem__)[len(samples) // 2]
        """The microphone of median power, or the louder of the middle two.

        A covered microphone is quieter than the others and one that hums or crackles is louder, so
        the median is a healthy one, in whatever order the channels come.
        """

    def all(self) -> Floats:
        """Return every microphone."""
        return np.asarray((self._samples - self._offsets[:, None]) * self._gain)

    def one(self) -> Floats:
        """Return the median microphone."""
        row: Floats = self._samples[self.median] - self._offsets[self.median]
        row *= self._gain
        return row

    def mean(self) -> Floats:
        """Return the mean of the microphones."""
        weights = np.full(len(self._samples), self._gain / len(self._samples), np.float32)
        row: Floats = weights @ self._samples if len(weights) > 1 else weights * self._samples[0]
        row -= weights @ self._offsets
        return row
