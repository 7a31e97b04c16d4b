"""Decides which channels of a window are worth listening to."""

import numpy as np

from domact_edge.audio.profiles import ArrayProfile
from domact_edge.core.ndarrays import Floats

DEAD_POWER = 1e-14  # -140 dBFS: under the last bit of 24
OUTLIER_DB = 15.0  # microphones of one array agree within a few decibels
CHECKED_SAMPLES = 16_000
STEADY_DB = 1.0  # the deviation of the level over a window
RELATED = 0.2  # the correlation of two signals that share some sound
ROARING_DBFS = -20.0
NO_SIGNAL = "every channel is silent; check the device's mute switch and capture volume"


def no_signal(profile: ArrayProfile | None) -> str:
    """Return the error for a device whose microphones are all silent."""
    return f"{NO_SIGNAL}. {profile.firmware_advice}" if profile and profile.firmware else NO_SIGNAL


def offsets_and_powers(samples: Floats) -> tuple[Floats, Floats]:
    """Estimate each channel's mean and variance, from an even spread of its samples."""
    thinned = samples[:, :: max(1, samples.shape[1] // CHECKED_SAMPLES) | 1]
    thinned = thinned - thinned[:, :1]  # so that rounding does not hide a sound under its offset
    means = np.einsum("ij->i", thinned) / thinned.shape[1]
    powers = np.einsum("ij,ij->i", thinned, thinned) / thinned.shape[1] - means**2
    return samples[:, 0] + means, powers


def working_channels(samples: Floats, powers: Floats | None = None) -> list[int]:
    """Return the channels that are neither constant, nor far quieter or louder than most.

    Give their `powers` if those are known already.
    """
    power = offsets_and_powers(samples)[1] if powers is None else powers
    if power.min() > max(DEAD_POWER, power.max() * 10 ** (-OUTLIER_DB / 10)):  # nearly always
        return list(range(len(samples)))
    alive = np.flatnonzero(power > DEAD_POWER)
    if len(alive) > 1:
        decibels = 10 * np.log10(power[alive])
        ranked = np.argsort(decibels)
        lower, upper = ranked[(len(alive) - 1) // 2], ranked[len(alive) // 2]
        if decibels[upper] - decibels[lower] > OUTLIER_DB:  # half against half
            loud, quiet = samples[alive[upper]], samples[alive[lower]]
            if abs(np.corrcoef(loud, quiet)[0, 1]) > RELATED:  # both hear the room
                return [int(channel) for channel in alive]
            upper = lower if _is_static(loud, quiet, decibels[upper]) else upper
        alive = alive[np.abs(decibels - decibels[upper]) <= OUTLIER_DB]
    return [int(channel) for channel in alive]


def _is_static(loud: Floats, quiet: Floats, loud_dbfs: float) -> bool:
    """Return whether the louder of two unrelated channels is the broken one."""
    is_white = abs(np.corrcoef(loud[1:], loud[:-1])[0, 1]) < RELATED
    return _is_steady(loud) and (not _is_steady(quiet) or is_white or loud_dbfs > ROARING_DBFS)


def _is_steady(channel: Floats) -> bool:
    powers = np.array([part.var() for part in np.array_split(np.diff(channel), 40)])
    return bool(np.std(10 * np.log10(powers + DEAD_POWER)) < STEADY_DB)
