"""Computes single-precision transforms over the last axis, scaled by the root of their length.

NumPy 2's are as quick as SciPy's, without its 25 MB and its slow import. They stay in single
precision only if they have something to scale by, hence `ortho`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from domact_edge.core.ndarrays import Floats

LANES = 4  # so many rows are transformed at once, by vector instructions
IN_PLACE = np.lib.NumpyVersion(np.__version__) >= "2.0.0"  # NumPy 1 also computes in doubles

Spectrum = NDArray[np.complex64]


def rfft(samples: Floats) -> Spectrum:
    return np.ascontiguousarray(np.fft.rfft(samples, norm="ortho"), np.complex64)


def irfft(spectrum: Spectrum, length: int) -> Floats:
    return np.asarray(np.fft.irfft(spectrum, length, norm="ortho"), np.float32)


def ifft_modulus(spectrum: Spectrum) -> Floats:
    """Return the modulus of the inverse transform. It overwrites the spectrum."""
    into: dict[str, Any] = {"out": spectrum} if IN_PLACE else {}
    return np.asarray(np.abs(np.fft.ifft(spectrum, norm="ortho", **into)), np.float32)


def quick_length(least: int) -> int:
    """Return the next length whose only factors are 2, 3 and 5."""
    smooth = (
        2**a * 3**b * 5**c
        for a in range(least.bit_length() + 1)
        for b in range(8)
        for c in range(6)
    )
    return int(min(length for length in smooth if length >= least))
