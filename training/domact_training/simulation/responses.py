"""Measured impulse responses of rooms and loudspeakers."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import scipy.fft
import soxr
from scipy.ndimage import gaussian_filter1d

from domact_edge.audio.files import find_recordings
from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.core.errors import DomactError
from domact_edge.core.ndarrays import Floats
from domact_edge.features.fft import Spectrum
from domact_training.simulation import spectra
from domact_training.simulation.library import pick, read_start
from domact_training.simulation.rooms import PLACES, RESPONSE_SAMPLES

LEAD_SAMPLES = 32  # kept before the direct sound
EQUALISED = 0.75  # of a room's broad colouring in decibels


@dataclass(frozen=True)
class MeasuredResponses:
    """Holds the files of the responses. With none, every room and loudspeaker is synthetic."""

    rooms: tuple[Path, ...] = ()
    loudspeakers: tuple[Path, ...] = ()

    @classmethod
    def read(cls, folder: Path) -> "MeasuredResponses":
        """Find the responses in the subfolders `room` and `loudspeaker`."""
        rooms, loudspeakers = (
            tuple(find_recordings(folder / kind)) if (folder / kind).is_dir() else ()
            for kind in ("room", "loudspeaker")
        )
        if not (rooms or loudspeakers):
            raise DomactError(
                f"{folder} has no impulse responses; put them in its folders room and loudspeaker"
            )
        for file in rooms + loudspeakers:
            _load(file)  # fail before the work, not during it
        return cls(rooms, loudspeakers)

    def room(self, rng: np.random.Generator) -> Floats:
        """Return (PLACES, 1, RESPONSE_SAMPLES), as `rooms.random_room` does for one microphone."""
        file = pick(rng, self.rooms)
        return np.array([[_stretched(rng, _equalised(file))] for _ in range(PLACES)])

    def loudspeaker(self, rng: np.random.Generator) -> Spectrum:
        """Return the frequency response of a measured or a synthetic loudspeaker."""
        if self.loudspeakers and rng.random() < 0.4:
            response = _stretched(rng, _load(pick(rng, self.loudspeakers)))
            gain = scipy.fft.rfft(response, spectra.TRACK_SAMPLES)
            gain *= spectra.high_pass(rng.uniform(70, 200), 2)
        else:
            corner_hz = np.exp(rng.uniform(np.log(100), np.log(550)))
            gain = spectra.high_pass(corner_hz, int(rng.integers(2, 5)))
            gain *= spectra.colouring(rng, rng.uniform(1, 4))
            if rng.random() < 0.3:  # it faces the wall
                gain *= spectra.low_pass(rng.uniform(2_500, 7_000), int(rng.integers(1, 4)))
        voice_band = gain[(spectra.HERTZ > 200) & (spectra.HERTZ < 2_000)]
        return np.asarray(gain / np.sqrt(np.mean(np.abs(voice_band) ** 2)), np.complex64)


@cache
def _load(file: Path) -> Floats:
    frames, rate_hz = read_start(file, 5)
    response: Floats = soxr.resample(frames[:, 0], rate_hz, SAMPLE_RATE_HZ)
    if not 0 < (peak := np.abs(response).max(initial=0)) < np.inf:
        raise DomactError(f"{file} is silent or damaged; remove it from the responses")
    direct = int(np.argmax(np.abs(response) > peak / 4))
    return response[max(direct - LEAD_SAMPLES, 0) :][:SAMPLE_RATE_HZ]


@cache
def _equalised(file: Path) -> Floats:
    """Take out most of the colouring of the balloon, clap or loudspeaker that measured a room.

    With it, live talk in that room would sound like a TV.
    """
    spectrum = scipy.fft.rfft(np.pad(_load(file), (256, 0)), 2 * SAMPLE_RATE_HZ)
    octaves = np.log2(np.linspace(0, SAMPLE_RATE_HZ / 2, len(spectrum)).clip(60, 7_000))
    band = ((octaves - octaves[0]) * 6).astype(int)
    power = np.bincount(band, np.abs(spectrum) ** 2) / np.bincount(band)
    broad = np.interp(band, np.arange(len(power)), gaussian_filter1d(np.log(power + 1e-12), 2))
    gain = np.exp(-EQUALISED / 2 * gaussian_filter1d(broad, 40))
    return np.asarray(scipy.fft.irfft(spectrum * gain), np.float32)


def _stretched(rng: np.random.Generator, response: Floats) -> Floats:
    """Return the response of a somewhat larger or smaller thing, with unit energy."""
    stretched = soxr.resample(response, np.exp(rng.normal(0, 0.1)), 1, "LQ")[:RESPONSE_SAMPLES]
    stretched = np.pad(stretched, (0, RESPONSE_SAMPLES - len(stretched)))
    return np.asarray(stretched / np.linalg.norm(stretched), np.float32)
