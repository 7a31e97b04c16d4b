"""Decides whether a lesson holds a short sound or a steady one, and learns it."""

from collections.abc import Sequence

import numpy as np

from domact_edge.core.errors import DomactError
from domact_edge.core.ndarrays import Floats
from domact_edge.sounds.bands import (
    LEAST_POWER,
    NEPERS_PER_DB,
    STEPS_PER_S,
    Excerpt,
    neighbour_mean,
)
from domact_edge.sounds.repeats import LONGEST_S, Repeat, find_repeat
from domact_edge.sounds.short import ShortSound
from domact_edge.sounds.spectra import (
    BINS_A_BAND,
    CHUNKS_PER_S,
    LEAST,
    QUICK,
    SLOW,
    chunk_levels,
    each_second,
)
from domact_edge.sounds.steady import SteadySound

LEAST_STEADY_S = 20
SPECTRA = {QUICK: 8, SLOW: 4, LEAST: 4}  # so many are kept, for the phases of a machine
RAISED = 5 * NEPERS_PER_DB  # a steady sound raises a tenth of the bands so far over the room
WAVERING = 3 * NEPERS_PER_DB  # and its mean stays so near its quieter half, as speech does not
AUDIBLE_DB, PROMINENT_DB, DOMINANT_DB = 8, 21, 30  # of a short sound, in its own bands
SILENT_POWER = 100 * LEAST_POWER
KNOWN_ROOM_S = 3600  # a stream so old has heard the room without the sound

NOTHING = "heard nothing to learn from; make the sound, and teach it again"
ONCE = (
    "heard no sound that came again or went on; a short sound needs three examples a few seconds "
    "apart, and a steady one a minute with little else going on"
)
USUAL = "heard only the room's usual noise; make the sound during the lesson, nearer or louder"


def learn(excerpts: Sequence[Excerpt]) -> tuple[ShortSound | SteadySound, str]:
    """Return what the excerpts teach and a phrase for it, or raise why they teach nothing."""
    recordings = [each.power for each in excerpts if len(each.power) >= STEPS_PER_S // 5]
    if not any(each.max() > SILENT_POWER for each in recordings):
        raise DomactError(NOTHING)
    levels, repeat = chunk_levels(np.concatenate(recordings)), find_repeat(recordings)
    is_long = len(levels) >= LEAST_STEADY_S * CHUNKS_PER_S
    raised = _raised(levels, excerpts[0].before) if is_long else None
    running = levels if raised is None else raised
    totals = np.exp(levels) @ BINS_A_BAND
    is_steady = raised is not None or (
        is_long and _unsteadiness(levels) <= 30 and totals.max() <= 300 * np.median(totals)
    )
    # Files that each hold an example need not be as alike as what is picked out of a stream.
    are_examples = not is_long or (len(recordings) > 1 and not is_steady)
    if repeat and repeat.prominence_db < AUDIBLE_DB:  # noise is always a little like itself
        repeat = None
    if repeat and (are_examples or _stands_apart(repeat, running)):
        short = ShortSound(repeat.templates, repeat.seconds)
        doubt = "; undo this if that was something else" * (repeat.times < 3)
        return short, f"a short sound, heard {repeat.times} times{doubt}"
    if not is_steady:
        raise DomactError(ONCE)
    summary = f"a steady sound, heard for {len(running) / CHUNKS_PER_S:.0f} s"
    if raised is None:  # it was on throughout, or never
        if excerpts[0].before_s >= KNOWN_ROOM_S:
            raise DomactError(USUAL)
        if excerpts[0].before is not None:
            summary += "; the room was no quieter before, so undo this if the sound was not on"
    spectra = (_typical(each_second(running, scale), count) for scale, count in SPECTRA.items())
    return SteadySound(*spectra), summary


def _raised(levels: Floats, before: Floats | None) -> Floats | None:
    """Return the seconds in which something steady lies over the room's floor, if they suffice."""
    smooth = neighbour_mean(7)
    known = levels if before is None else np.concatenate([chunk_levels(before), levels])
    floors = each_second(known, QUICK)
    floor = floors[floors.mean(axis=1).argmin()]
    seconds = levels[: len(levels) // CHUNKS_PER_S * CHUNKS_PER_S]
    seconds = seconds.reshape(-1, CHUNKS_PER_S, levels.shape[1])
    lower = np.sort(seconds, axis=1)[:, :2].mean(axis=1)
    is_raised = (lower - floor) @ smooth > RAISED
    is_steady = (seconds.mean(axis=1) - lower) @ smooth < WAVERING
    is_on = is_raised.mean(axis=1) > 0.1
    wavers = (is_raised & ~is_steady).sum(axis=1) > 0.3 * is_raised.sum(axis=1)
    if (is_on & ~wavers).sum() < LEAST_STEADY_S:
        return None
    return np.concatenate(seconds[is_on])


def _stands_apart(repeat: Repeat, levels: Floats) -> bool:
    """Return whether a repeat is a sound of its own, and not the rhythm of a steady one."""
    lasting_db = 3 * (repeat.seconds - 1)  # a machine's clunks are over within a second
    if not repeat.is_exact or repeat.prominence_db + lasting_db < PROMINENT_DB:
        return False
    if _unsteadiness(levels) > 10 and repeat.prominence_db > DOMINANT_DB:
        return True
    return repeat.times <= 3 + len(levels) / CHUNKS_PER_S / 25 and repeat.seconds < LONGEST_S


def _unsteadiness(levels: Floats) -> float:
    """Return the mean power over the power that stays."""
    power = np.exp(levels) * BINS_A_BAND
    return float(power.mean(axis=0).sum() / np.quantile(power, 0.3, axis=0).sum())


def _typical(spectra: Floats, count: int) -> Floats:
    """Return up to `count` means of like spectra, by k-means."""
    shapes = spectra - spectra.mean(axis=1, keepdims=True) / 2
    centres = shapes[np.linspace(0, len(shapes) - 1, count).astype(int)]
    for _ in range(5):
        nearest = ((shapes[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        centres = np.stack([shapes[nearest == each].mean(axis=0) for each in np.unique(nearest)])
    return np.stack([spectra[nearest == each].mean(axis=0) for each in np.unique(nearest)])
