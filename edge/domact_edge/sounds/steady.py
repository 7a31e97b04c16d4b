"""Detects taught steady sounds.

A sound starts when the lasting spectrum has its shape, at any gain. It then stays on, whatever
covers it, until some of its bands are quieter than they could be with it.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np

from domact_edge.core.ndarrays import Floats
from domact_edge.sounds.bands import BANDS, neighbour_mean
from domact_edge.sounds.detection import Detection, probability
from domact_edge.sounds.spectra import CHUNK_STEPS, CHUNKS_PER_S, LEAST, QUICK, SLOW, chunk_levels

SMOOTH = neighbour_mean(5)
RIPPLE = np.eye(BANDS, dtype=np.float32) - neighbour_mean(15)
# Logistic regressions for QUICK and SLOW, over sounds and rooms other than the benchmarks'. The
# columns weigh the likeness of the slopes and of the ripple, the misfit, what is missing, and the
# rise over the room's floor. The last is the bias.
WEIGHTS = np.array([[11.4, 6.1, -4.5, -1.2, 1.8, -19.8], [14.3, 4.2, -2.3, -2.8, 4.8, -20.9]])
CANDIDATE = 0.4  # the likeness of the slopes from which a spectrum gets a closer look
STAYING = -3.0  # the log odds that keep a sound on

# Levels are in nepers of power, each 4.3 dB.
MISSING = 0.55
FULL_RISE, FLOOR_BIAS = 1.5, np.array([[0.6], [0.2]], np.float32)
FLOOR_DRIFT_PER_S = 0.01
GAIN_DRIFT_PER_S = 0.003
FLOOR_UNKNOWN_S = 20  # the sound may have been on since before the stream began
SHORTEST_HOLD_S, LONGEST_HOLD_S = 4.0, 20.0


@dataclass(frozen=True)
class SteadySound:
    """Its typical (spectra, BANDS) at each scale, as logarithms that share one gain."""

    quick: Floats
    slow: Floats
    least: Floats


@dataclass
class Running:
    """A sound that is on."""

    sound: SteadySound
    gain: float
    confidence: float
    began_s: float


class SteadyDetector:
    """Serves one unbroken stream."""

    def __init__(self) -> None:
        self._rest = self._levels = np.empty((0, BANDS), np.float32)
        self._floor = np.full(BANDS, np.inf, np.float32)
        self._heard_s = 0.0
        self._running: dict[str, Running] = {}

    def listen_for(self, sounds: Sequence[tuple[str, SteadySound]]) -> None:
        """Take one or more lessons, each with its sound's name."""
        rows = [
            (name, sound, scale, spectrum)
            for name, sound in sounds
            for scale, spectra in enumerate((sound.quick, sound.slow))
            for spectrum in spectra
        ]
        self._owners = [(name, sound) for name, sound, *_ in rows]
        self._scales = np.array([scale for *_, scale, _ in rows])
        self._spectra = np.stack([spectrum for *_, spectrum in rows])
        self._slopes, self._ripples = _slopes(self._spectra), _unit(self._spectra @ RIPPLE)
        self._running = {n: each for n, each in self._running.items() if n in dict(sounds)}

    def push(self, power: Floats, on: Container[str]) -> list[Detection]:
        """Take the next (steps, BANDS), and the names of the sounds that are on."""
        power = np.concatenate([self._rest, power])
        levels = chunk_levels(power)
        self._rest, seconds = power[len(levels) * CHUNK_STEPS :], len(levels) / CHUNKS_PER_S
        self._levels = np.concatenate([self._levels, levels])[-LEAST.chunks :]
        self._heard_s += seconds
        if len(self._levels) < QUICK.chunks:
            return []
        self._running = {name: each for name, each in self._running.items() if name in on}
        spectra = np.stack([QUICK(self._levels), SLOW(self._levels)])
        self._floor = np.minimum(self._floor + FLOOR_DRIFT_PER_S * seconds, spectra[1])
        matched = self._match(spectra, seconds)
        return [
            self._detection(name, each)
            for name, each in self._running.items()
            if name in matched or not self._is_missing(each)
        ]

    def _match(self, spectra: Floats, seconds: float) -> set[str]:
        """Return the sounds whose shape the spectra have, and note their gains."""
        slopes = np.einsum("ij,ij->i", self._slopes, _slopes(spectra)[self._scales])
        if not len(rows := np.flatnonzero(slopes > CANDIDATE)):
            return set()
        scales = self._scales[rows]
        ripples = np.einsum("ij,ij->i", self._ripples[rows], _unit(spectra @ RIPPLE)[scales])
        excess = np.sort((spectra[scales] - self._spectra[rows]) @ SMOOTH, axis=1)
        gains = excess[:, BANDS // 4]
        misfits = np.log(np.abs(excess - gains[:, None]).mean(axis=1) + 0.02)
        rises = ((spectra - self._floor - FLOOR_BIAS) @ SMOOTH).max(axis=1).clip(0, FULL_RISE)
        if self._heard_s < FLOOR_UNKNOWN_S:
            rises = np.maximum(rises, FULL_RISE / 2)
        terms = slopes[rows], ripples, misfits, gains - excess[:, 0], rises[scales]
        odds = np.einsum("ij,ji->i", WEIGHTS[scales, :-1], terms) + WEIGHTS[scales, -1]
        matched = set()
        for index in np.argsort(-odds):
            if odds[index] < STAYING:
                break
            name, sound = self._owners[rows[index]]
            gain, running = float(gains[index]), self._running.get(name)
            if name in matched or (odds[index] < 0 and not running):
                continue
            if running is None:
                began_s = self._heard_s - (QUICK, SLOW)[scales[index]].chunks / CHUNKS_PER_S
                self._running[name] = Running(sound, gain, probability(odds[index]), began_s)
            elif running.sound is sound and gain < running.gain - 2 and rises[0] < FULL_RISE / 2:
                continue  # the room's floor has a like shape, far lower down
            elif odds[index] >= 0:
                # Other sounds raise the estimate, so it may fall at once but rise only slowly.
                most = running.gain + GAIN_DRIFT_PER_S * seconds if running.sound is sound else gain
                running.sound, running.gain = sound, min(gain, most)
            matched.add(name)
        return matched

    def _is_missing(self, running: Running) -> bool:
        shortfalls = (running.sound.least + running.gain - LEAST(self._levels)) @ SMOOTH
        return bool(shortfalls.max(axis=1).min() > MISSING)

    def _detection(self, name: str, running: Running) -> Detection:
        """Hold a sound longer the longer it has run: a washer pauses, and a tap just stops."""
        on_s = self._heard_s - running.began_s
        return Detection(
            name, running.confidence, on_s, min(SHORTEST_HOLD_S + on_s / 2, LONGEST_HOLD_S)
        )


def _slopes(spectra: Floats) -> Floats:
    """Return the steps from band to band: the mark of a sound's place in the room."""
    return _unit((spectra[:, 1:] - spectra[:, :-1]).clip(-0.5, 0.5))


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.sqrt(np.einsum("ij,ij->i", rows, rows) + 1e-12)[:, None])
