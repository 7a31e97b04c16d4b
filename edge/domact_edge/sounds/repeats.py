"""Finds the short sound that comes again and again in a lesson."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from domact_edge.core.ndarrays import Floats
from domact_edge.sounds.bands import BANDS, NEPERS_PER_DB, STEPS_PER_S
from domact_edge.sounds.templates import (
    RANGE,
    ROWS_BEFORE,
    SPAN,
    correlations,
    log_odds,
    patch_at,
    probes_of,
    rows_of,
)

SECOND = STEPS_PER_S
LONGEST_S = 10
MARGIN = (LONGEST_S + 2) * SECOND  # of silence around each recording
MOST_ONSETS, MOST_EXAMPLES, MOST_TEMPLATES = 60, 12, 2
LEAST_AGREEMENT = 0.4
MOST_TRIED = 5
EXACT_LOG_ODDS = 16.0  # summed over the three best examples
RHYTHMIC_TIMES = 8


@dataclass(frozen=True)
class Repeat:
    """The most convincing sound of a lesson."""

    templates: Floats
    """(templates, ROWS, BANDS): what the examples share in each of its first seconds."""
    seconds: int
    times: int
    is_exact: bool
    """Whether the examples are as alike as a bell's, and not only as two words are."""
    prominence_db: float
    """How far it rises over the background, in its own bands."""


def find_repeat(recordings: Sequence[Floats]) -> Repeat | None:
    """Return the loud sound that comes most alike, or None if nothing comes twice."""
    excess, background = _joined(recordings)
    if not (onsets := _onsets(excess)):
        return None
    rows = excess + RANGE / 100 * excess.max()
    patches = np.stack([_template([patch_at(rows, at)]) for at in onsets])
    found = []
    for onset, patch, likeness in zip(onsets, patches, _likenesses(rows, patches), strict=True):
        if len(starts := _examples(onset, likeness)) < 2:
            continue
        agreement = np.append(likeness[starts[1:]], LEAST_AGREEMENT)[:2].mean()
        rises = [np.log1p(patch_at(excess, at) / background[at]) for at in starts[:3]]
        rise = float(np.median([np.vdot(patch, each) for each in rises]) / patch.sum())
        # Of two parts of one sound, the first has less before it.
        energy = patch_at(rows, onset).sum()
        before = rows[onset - SECOND * 3 // 2 : onset + 1 : 2] * np.sqrt(patch.max(axis=0))
        freshness = energy / (energy + 3 * before.sum())
        merit = agreement + 0.03 * np.log(energy) + 0.02 * min(rise, 6) + 0.15 * freshness
        found.append((merit, starts, rise))
    if not found:
        return None
    found.sort(key=lambda each: -each[0])
    tried = [(_exact(rows, background, starts), rise) for _, starts, rise in found[:MOST_TRIED]]
    exact = next((each for each in tried if each[0]), None)
    starts, rise = exact or found[0][1:]
    seconds = _seconds(rows, starts)
    templates = [
        _template([patch_at(rows, at + second * SECOND) for at in starts])
        for second in range(min(seconds, MOST_TEMPLATES))
    ]
    gaps_s = np.diff(sorted(starts)) / SECOND
    times = max(1 + int((gaps_s > max(seconds, 3)).sum()), 2)
    if times >= RHYTHMIC_TIMES and np.median(gaps_s) < LONGEST_S:  # it stays on between beats
        seconds = max(seconds, int(np.ceil(np.median(gaps_s))))
    return Repeat(np.stack(templates), seconds, times, bool(exact), rise / NEPERS_PER_DB)


def _joined(recordings: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Return the rows of all the recordings less their backgrounds, and those backgrounds."""
    excesses, backgrounds = [], []
    for power in recordings:
        rows, background = rows_of(power), _background(power)
        excess = np.maximum(rows - 2 * background, 0)
        scale = 1 / (excess.sum(axis=1).max() + background.sum())  # files differ in gain
        excesses.append(np.pad(excess * scale, ((2 * SECOND, MARGIN), (0, 0))))
        backgrounds.append(np.broadcast_to(background * scale, excesses[-1].shape))
    return np.concatenate(excesses), np.concatenate(backgrounds)


def _background(power: Floats) -> Floats:
    """Return the usual power of a row. A short recording may hold little but the sound."""
    rows = rows_of(power)
    if len(rows) > 15 * SECOND:
        return np.asarray(1.2 * np.median(rows, axis=0))
    low = 2 * np.quantile(rows, 0.15, axis=0).astype(np.float32)
    if low.sum() < rows.sum(axis=1).max() / 30:
        return low
    without_tones = np.median(sliding_window_view(np.pad(low, 10, "reflect"), 21), axis=1)
    return np.asarray(np.minimum(low, without_tones))


def _onsets(excess: Floats) -> list[int]:
    """Return where the templates of the strongest onsets would start."""
    loudness = np.sqrt(excess).sum(axis=1) + excess.sum(axis=1) ** 0.5 * BANDS**0.5
    strength = np.maximum(loudness[3:] - loudness[:-3], 0)
    onsets: list[int] = []
    least = strength.max() / 10
    while len(onsets) < MOST_ONSETS and strength[at := int(strength.argmax())] > least:
        onsets.append(at + 1 - 2 * ROWS_BEFORE)
        strength[at - 8 : at + 9] = 0
    return onsets


def _likenesses(rows: Floats, patches: Floats) -> Iterator[Floats]:
    """Yield each patch's correlation at every start. All at once would take tens of megabytes."""
    for first in range(0, len(patches), 10):
        yield from correlations(rows, probes_of(patches[first : first + 10])).T


def _examples(onset: int, likeness: Floats) -> list[int]:
    """Return the starts of an onset's patch and of those like it, the likest first."""
    starts, left = [onset], likeness.copy()
    while len(starts) < MOST_EXAMPLES:
        left[max(starts[-1] - 2 * SECOND, 0) : starts[-1] + 2 * SECOND] = 0
        least = LEAST_AGREEMENT if len(starts) == 1 else 0.8 * likeness[starts[1]]
        if left[at := int(left.argmax())] < least:
            break
        starts.append(at)
    return starts


def _exact(rows: Floats, background: Floats, starts: list[int]) -> list[int]:
    """Return the examples that a template of the others detects, if they are convincing."""
    odds = {}
    for at in starts:
        others = [patch_at(rows, other) for other in starts if other != at][:2]
        patch = patch_at(rows, at) + background[at]
        odds[at] = log_odds(patch, _template(others), background[at])
    exact = [at for at in starts if odds[at] > 0]
    is_convincing = sum(sorted(odds[at] for at in exact)[-3:]) > EXACT_LOG_ODDS
    return exact if is_convincing and len(exact) > 1 else []


def _seconds(rows: Floats, starts: list[int]) -> int:
    """Return for how many seconds the two likest examples stay loud and alike."""
    energy = patch_at(rows, starts[0]).sum()
    for second in range(1, LONGEST_S):
        one, other = (rows[at + second * SECOND :][:SPAN] for at in starts[:2])
        is_loud = one[2 * ROWS_BEFORE :: 2].sum() > energy / 10
        if not is_loud or correlations(other, probes_of(one[None, ::2])).item() < 0.6:
            return second
    return LONGEST_S


def _template(patches: Sequence[Floats]) -> Floats:
    """Return the lower median of the patches, which holds nothing that only one of them has."""
    ranked = np.sort([each / each.sum() for each in patches], axis=0)
    shared = ranked[(len(patches) - 1) // 2]
    return np.asarray(np.maximum(shared / shared.max(), RANGE))
