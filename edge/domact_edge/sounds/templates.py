"""Compares stretches of sound with a template: about a second of a short sound's bands."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from domact_edge.core.ndarrays import Floats
from domact_edge.sounds.bands import BANDS, neighbour_mean

ROWS = 14  # of 80 ms, which is too slow for speech
ROWS_BEFORE = 2  # they show that the sound was not there yet
SPAN = 2 * ROWS - 1  # in overlapping rows, which start at every step
RANGE = 1e-4  # a template keeps 40 dB

_IDENTITY = np.eye(BANDS, dtype=np.float32)
# Rooms and other sounds change a spectrum's slope far more than its peaks.
PEAKS = _IDENTITY - np.float32(0.8) * neighbour_mean(15)
PEAKS -= PEAKS.mean(axis=1, keepdims=True)
RIPPLE = _IDENTITY - neighbour_mean(7)


def rows_of(power: Floats) -> Floats:
    """Return the overlapping rows of (steps, BANDS), each of two steps."""
    return power[1:] + power[:-1]


def patch_at(rows: Floats, start: int) -> Floats:
    """Return the (ROWS, BANDS) that a template would cover."""
    return rows[start : start + SPAN : 2]


def peaks_of(rows: Floats) -> Floats:
    return np.sqrt(np.sqrt(rows)) @ PEAKS


def probes_of(templates: Floats) -> Floats:
    """Return (templates, ROWS, BANDS) in the form that `correlations` takes."""
    peaks = peaks_of(templates)
    peaks /= np.linalg.norm(peaks, axis=(1, 2), keepdims=True) + 1e-20
    return np.ascontiguousarray(peaks.reshape(-1, BANDS).T)


def correlations(rows: Floats, probes: Floats) -> Floats:
    """Return the (starts, templates) correlations of each patch's peaks with each template's."""
    peaks, starts = peaks_of(rows), len(rows) - SPAN + 1
    products = peaks @ probes
    down, across = products.strides
    shape = starts, probes.shape[1] // ROWS, ROWS
    diagonals = as_strided(products, shape, (down, ROWS * across, 2 * down + across))
    energies = np.einsum("ij,ij->i", peaks, peaks)
    norms = np.sqrt(as_strided(energies, (starts, 1, ROWS), (across, 0, 2 * across)).sum(axis=2))
    return np.asarray(diagonals.sum(axis=2) / (norms + 1e-20))


def log_odds(patch: Floats, template: Floats, background: Floats) -> float:
    """Return how sure it is that a patch holds the template's sound, at whatever gain.

    `background` is the power of a row before the patch. The weights are those of a logistic
    regression over many sounds, rooms and backgrounds, none of them the benchmarks'.
    """
    patch, background = patch / patch.max(), background / patch.max()
    weights = np.sqrt(template) * (template > 0.01)
    weights /= weights.sum()
    ratios = np.log(patch / template)
    gain = np.exp(np.vdot(weights, ratios))
    # A room gives each band its own gain, but the same one throughout.
    ratios -= (weights * ratios).sum(axis=0) / (weights.sum(axis=0) + 1e-9)
    seen, taught, expected = (
        each**0.15 for each in (patch, template, gain * template + background)
    )
    ripple = seen @ RIPPLE
    return float(
        7.0 * cosine(ripple, taught @ RIPPLE)
        + 6.8 * cosine(ripple, expected @ RIPPLE)
        + 12.7 * cosine(seen - seen.mean(axis=0), expected - expected.mean(axis=0))
        - 2.8 * np.vdot(weights, np.abs(ratios))
        + 1.4 * min(np.log(gain * template.sum() / patch.sum()), 0)  # its share of the power
        + 0.5 * min(np.vdot(weights, np.log(patch / background)), 2)
        - 10.6
    )


def cosine(one: Floats, other: Floats) -> float:
    return float(np.vdot(one, other) / np.sqrt(np.vdot(one, one) * np.vdot(other, other) + 1e-30))
