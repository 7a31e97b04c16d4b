"""Changes made to features as they are batched. They cost far less than simulating a new scene."""

from dataclasses import dataclass

import numpy as np
from scipy.special import erfc

from domact_edge.core.ndarrays import Doubles, Floats
from domact_edge.features import filter_bank
from domact_edge.features.config import ScatteringConfig
from domact_edge.features.planes import Planes, floor_of

COLOURING_TERMS = 6
SEGMENTS = 5
CUTOFFS_HZ = 3400, 3900
REPEATED_FRAMES = (7, 7, 15, 15, 15, 21, 21, 30, 30, 45)


@dataclass(frozen=True)
class Augmentation:
    colouring_db: float = 0.0
    """Standard deviation of a smooth random frequency response."""
    ripple_db: float = 0.0
    """Standard deviation of each band's own gain, such as a room's modes give."""
    contrast: float = 0.0
    """Standard deviation of the log of a factor on each plane, which widens or narrows dynamics."""
    narrowband: float = 0.0
    """The share of examples with nothing over about 4 kHz, as from a camera or a telephone."""
    shift_bands: int = 0
    masked_bands: int = 0
    frames: int = 0
    """Train on a random stretch this long; 0 takes the whole window."""
    shuffle_and_mix: float = 0.0
    """The share of examples that are pieced together from two of their label."""
    repeated: float = 0.0
    """The share of examples that are 1 to 6 s repeated, as `Analyser.early` hears them."""


class Augmenter:
    def __init__(self, settings: Augmentation, config: ScatteringConfig) -> None:
        self._settings, self._planes = settings, (planes := Planes(config))
        bands = [(each.centre_hz, each.sigma_hz) for each in filter_bank.first_order(config)]
        self._centres_hz, self._sigmas_hz = np.array(bands).T
        self._parent = np.concatenate([np.arange(count) for count in planes.parents])
        terms = np.arange(1, COLOURING_TERMS + 1)[:, None]
        curves = np.cos(np.pi * terms * np.linspace(0, 1, planes.bands)) / np.sqrt(terms)
        self._curves = curves / np.sqrt((curves**2).sum(axis=0).mean())

    def __call__(self, rng: np.random.Generator, s1: Floats, s2: Floats) -> Floats:
        """A batch of scattering, which this overwrites, to a batch of planes."""
        settings = self._settings
        decibels = rng.normal(0, settings.colouring_db, (len(s1), COLOURING_TERMS)) @ self._curves
        if settings.ripple_db:
            decibels += rng.normal(0, settings.ripple_db, decibels.shape)
        gain = (10 ** (decibels / 20)).astype(np.float32)[..., None]
        if settings.narrowband:
            chosen = rng.random(len(s1)) < settings.narrowband
            gain[chosen, :, 0] *= self._low_pass(rng.uniform(*CUTOFFS_HZ, (chosen.sum(), 1)))
        s1 *= gain
        s2 *= gain[:, self._parent]
        planes = self._planes(s1, s2)
        if settings.contrast:
            factors = rng.lognormal(0, settings.contrast, (*planes.shape[:2], 1, 1))
            planes *= factors.astype(np.float32)
        bands, frames = planes.shape[-2:]
        length = min(settings.frames or frames, frames)
        changed = np.empty((*planes.shape[:-1], length), np.float32)
        for source, target in zip(planes, changed, strict=True):
            shift = rng.integers(-settings.shift_bands, settings.shift_bands + 1)
            start = rng.integers(frames - length + 1)
            rows = (np.arange(bands) + shift).clip(0, bands - 1)
            target[:] = source[:, rows, start : start + length]
            width = rng.integers(settings.masked_bands + 1)
            top = rng.integers(bands - width + 1)
            target[:, top : top + width] = 0
        return changed

    def _low_pass(self, cutoffs_hz: Doubles) -> Doubles:
        """Return the gain of each band: the root of the share of its power under the cutoff."""
        shares: Doubles = erfc((self._centres_hz - cutoffs_hz) / self._sigmas_hz) / 2
        return np.sqrt(shares)


def shuffle_and_mix(rng: np.random.Generator, first: Floats, second: Floats) -> Floats:
    """After Inoue et al., on features: cut two windows in time, and join half the pieces anew."""
    pieces = [np.array_split(each, SEGMENTS, axis=-1) for each in (first, second)]
    chosen = [pieces[rng.integers(2)][segment] for segment in rng.permutation(SEGMENTS)]
    return np.concatenate(chosen, axis=-1)


def repeat_a_piece(rng: np.random.Generator, planes: Floats) -> Floats:
    """Fill a window's planes with a short piece of them, most often one where much happens."""
    frames, length = planes.shape[-1], rng.choice(REPEATED_FRAMES)
    over_floor = np.convolve(np.maximum(planes[1], 0).mean(axis=0), np.ones(length), "valid")
    starts = rng.integers(len(over_floor), size=4)
    start = starts[over_floor[starts].argmax()]
    repeated = planes[..., start + np.arange(frames) % length]
    # The first two planes are measured from the window's own mean and floor.
    repeated[0] -= repeated[0].mean()
    repeated[1] -= floor_of(repeated[1])
    return repeated


def two_views(rng: np.random.Generator, mfcc: Floats, recolouring: float) -> Floats:
    """Each window's pooled MFCCs as two halves in time, stretched to full length and recoloured.

    (batch, 3, coefficients, steps) to (2 * batch, 3, coefficients, steps): all the first halves,
    then all the second.
    """
    steps = mfcc.shape[-1]
    first = np.arange(steps) // 2 + rng.integers(steps)
    views = np.concatenate([mfcc[..., half % steps] for half in (first, first + steps // 2)])
    spread = recolouring * mfcc[:, 0].mean(axis=-1).std(axis=0)
    views[:, 0] += (rng.standard_normal((len(views), len(spread))) * spread)[..., None]
    return views
