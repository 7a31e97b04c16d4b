"""Describes where a sound comes from, as the phase between microphones. It needs no geometry."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.core.ndarrays import Doubles, Floats
from domact_edge.features import fft

MICROPHONES = 4  # of a larger array, this many spread over it
PAIRS = tuple(combinations(range(MICROPHONES), 2))
BANDS = 16
FRAME_SAMPLES = 256
TELLING_FRAMES = 96
FLOOR_FRAMES = 32
OVER_FLOOR = 3.0  # a bin counts from this power over its floor
HANN = np.hanning(FRAME_SAMPLES).astype(np.float32)
EVENLY = np.full(FRAME_SAMPLES, 1 / FRAME_SAMPLES, np.float32)
BAND_HZ = np.fft.rfftfreq(FRAME_SAMPLES, 1 / SAMPLE_RATE_HZ)[1:].reshape(BANDS, -1).mean(axis=1)
SOUND_M_PER_S = 343.0
LEAST_FOCUS = 0.1  # below it, sound comes from all around

Signature = NDArray[np.complex64]
"""(PAIRS, BANDS), each at most 1 in size. A pair that lacks a microphone is all zeros."""


def signature_channels(microphones: int) -> list[int]:
    count = min(microphones, MICROPHONES)
    return [round(slot * (microphones - 1) / max(count - 1, 1)) for slot in range(count)]


def spatial_signature(samples: Floats, working: list[int]) -> Signature:
    """Return each pair's phase-only cross-spectrum, over the bins above the noise floor."""
    signature = np.zeros((len(PAIRS), BANDS), np.complex64)
    channels = signature_channels(len(samples))
    slots = [slot for slot, channel in enumerate(channels) if channel in working]
    if len(slots) < 2:
        return signature
    frames = samples[:, : samples.shape[1] // FRAME_SAMPLES * FRAME_SAMPLES]
    frames = frames.reshape(len(samples), -1, FRAME_SAMPLES)
    rows = np.array(channels)[slots, None]
    chosen = frames[rows, _frames_to_use(frames[working[0]])]
    chosen -= (chosen @ EVENLY)[..., None]
    chosen *= HANN
    spectra = fft.rfft(chosen)[..., 1:]
    magnitude = np.abs(spectra)
    magnitude += np.float32(1e-12)
    power = np.einsum("mfb,mfb->fb", magnitude, magnitude)
    floor = np.sort(power[:FLOOR_FRAMES], axis=0)[FLOOR_FRAMES // 5]
    root_weight = np.maximum(1 - OVER_FLOOR * floor / power[FLOOR_FRAMES:], 0)
    phases = spectra[:, FLOOR_FRAMES:] * (root_weight / magnitude[:, FLOOR_FRAMES:])
    weight = np.einsum("fb,fb->b", root_weight, root_weight).reshape(BANDS, -1).sum(axis=1)
    by_band = phases.reshape(len(slots), -1, BANDS, phases.shape[-1] // BANDS).transpose(2, 0, 1, 3)
    by_band = by_band.reshape(BANDS, len(slots), -1)
    cross = by_band @ by_band.conj().transpose(0, 2, 1)
    for a, b in combinations(range(len(slots)), 2):
        signature[PAIRS.index((slots[a], slots[b]))] = cross[:, a, b]
    signature /= weight + 0.1 * weight.mean() + 1e-9  # a band with little in it shrinks to zero
    return signature


def _frames_to_use(frames: Floats) -> NDArray[np.intp]:
    """Return an even spread of frames for the floor, then loud, rising ones, free of echoes."""
    treble = frames[:, 1:] - frames[:, :-1]
    energy = np.einsum("ij,ij->i", treble, treble) + 1e-20
    before = np.concatenate([energy[-2:], energy[:-1]])
    rise = energy / np.maximum(before[1:], before[:-1])
    spread = np.arange(FLOOR_FRAMES) * len(frames) // FLOOR_FRAMES
    return np.concatenate([spread, (rise * np.sqrt(energy)).argsort()[-TELLING_FRAMES:]])


def rotate(signature: Signature, steps: int) -> Signature:
    """Return what the signature would be if channel k were channel k + steps."""
    rotated: Signature = rotations(signature)[steps % MICROPHONES]
    return rotated


def rotations(signature: Signature) -> Signature:
    """Return the signature rotated by 0, 1, 2 and 3 steps, one after another."""
    moved: Signature = signature[_ROWS]
    return np.where(_SWAPPED, moved.conj(), moved)


def _rotation(steps: int) -> tuple[list[int], list[list[bool]]]:
    """Return the row that each pair comes from, and whether its microphones change places."""
    before = [tuple((slot - steps) % MICROPHONES for slot in pair) for pair in PAIRS]
    rows = [PAIRS.index((min(pair), max(pair))) for pair in before]
    return rows, [[a > b] for a, b in before]


_ROWS, _SWAPPED = map(np.array, zip(*map(_rotation, range(MICROPHONES)), strict=True))


class Compass:
    """Gives directions in degrees, anticlockwise from the x axis of the microphones' positions.

    A line of microphones cannot tell front from back, and answers within 0 to 180 of its axis.
    """

    def __init__(self, positions_mm: list[list[float]]) -> None:
        metres: Doubles = np.zeros((MICROPHONES, 2))
        channels = signature_channels(len(positions_mm))
        metres[: len(channels)] = np.array(positions_mm)[channels] / 1000
        offsets = metres[1 : len(channels)] - metres[0]
        self._degrees = np.arange(360)
        if np.linalg.matrix_rank(offsets, tol=1e-4) < 2:
            axis = round(np.degrees(np.arctan2(offsets[-1, 1], offsets[-1, 0]))) % 180
            self._degrees = (axis + np.arange(181)) % 360
        towards = np.stack([np.cos(np.radians(self._degrees)), np.sin(np.radians(self._degrees))])
        lead_s = np.array([(metres[a] - metres[b]) @ towards for a, b in PAIRS]) / SOUND_M_PER_S
        steering = np.exp(-2j * np.pi * lead_s.T[:, :, None] * BAND_HZ)
        self._steering = steering.reshape(len(self._degrees), -1).astype(np.complex64)
        # Noise from all around is in phase at low frequencies, and would seem to be broadside.
        apart = np.array([np.linalg.norm(metres[a] - metres[b]) for a, b in PAIRS])
        self._telling = (1 - np.sinc(2 * apart[:, None] * BAND_HZ / SOUND_M_PER_S) ** 2).astype(
            "f4"
        )

    def __call__(self, signature: Signature) -> int | None:
        weights = self._telling * (signature != 0)
        if not weights.any():
            return None
        focus = (self._steering @ (signature * weights).ravel()).real / weights.sum()
        return int(self._degrees[focus.argmax()]) if focus.max() > LEAST_FOCUS else None
