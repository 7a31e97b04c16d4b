"""Computes single-precision transforms over the last axis, scaled by the root of their length.

NumPy 2's are as quick as SciPy's, without its 25 MB and its slow import. They stay in single
precision only if they have something to scale by, hence `ortho`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from domact_edge.core.ndarrays import Floats

LANES = 4  # so many rows are transformed at once, by vector instructions
PHASES = 2 * LANES
IN_PLACE = np.lib.NumpyVersion(np.__version__) >= "2.0.0"  # NumPy 1 also computes in doubles

Spectrum = NDArray[np.complex64]


def rfft(samples: Floats) -> Spectrum:
    return np.ascontiguousarray(np.fft.rfft(samples, norm="ortho"), np.complex64)


class LongRfft:
    """Does what `rfft` does, for a long row, which alone would get no vector instructions.

    This is one step of Cooley and Tukey's method: the transforms of every PHASES-th sample are
    taken side by side, and then joined.
    """

    def __init__(self, length: int) -> None:
        """Prepare for rows of `length` samples, a multiple of twice PHASES."""
        phases, bins = np.arange(PHASES), np.arange(length // PHASES // 2 + 1)
        self._twiddles = np.exp(-2j * np.pi / length * np.outer(phases, bins)).astype(np.complex64)
        join = np.exp(-2j * np.pi / PHASES * np.outer(phases, phases)) / np.sqrt(PHASES)
        self._join = join.astype(np.complex64)

    def __call__(self, row: Floats) -> Spectrum:
        parts = rfft(row.reshape(-1, PHASES).T)
        parts *= self._twiddles
        joined, half = self._join @ parts, parts.shape[1] - 1
        spectrum = np.empty(PHASES * half + 1, np.complex64)
        stretches = spectrum[:-1].reshape(PHASES // 2, 2, half)
        stretches[:, 0] = joined[: PHASES // 2, :half]
        # The bins between those are the mirror image of the negative frequencies.
        np.conjugate(joined[: PHASES // 2 - 1 : -1, :0:-1], out=stretches[:, 1])
        spectrum[-1] = joined[PHASES // 2, 0]
        return spectrum


def irfft(spectrum: Spectrum, length: int) -> Floats:
    return np.asarray(np.fft.irfft(spectrum, length, norm="ortho"), np.float32)


def ifft_modulus(spectrum: Spectrum) -> Floats:
    """Return the modulus of the inverse transform. It overwrites the spectrum."""
    into: dict[str, Any] = {"out": spectrum} if IN_PLACE else {}
    return np.asarray(np.abs(np.fft.ifft(spectrum, norm="ortho", **into)), np.float32)


def quick_length(least: int) -> int:
    """Return the next length whose only factors are 2, 3 and 5."""
    odd_parts = (3**threes * 5**fives for threes in range(8) for fives in range(6))
    return int(min(odd << ((least - 1) // odd).bit_length() for odd in odd_parts))
