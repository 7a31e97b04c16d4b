"""One scene: an activity in a room, with whatever else goes on there, as microphones hear it."""

from dataclasses import dataclass

import numpy as np
import scipy.fft

from domact_edge.core.activities import ABSENCE
from domact_edge.core.ndarrays import Floats
from domact_edge.features.fft import Spectrum
from domact_training.simulation import spectra
from domact_training.simulation.habits import FAINT, HABITS, OUTDOORS, TALK, TV, Habit
from domact_training.simulation.library import Library
from domact_training.simulation.recorder import noise_floor, record
from domact_training.simulation.spectra import amplitude
from domact_training.simulation.tracks import perform

QUIET = "quiet"
DRY_SHARE, CLOSE_SHARE = 0.22, 0.18


@dataclass(frozen=True)
class Scene:
    samples: Floats
    """(microphones, WINDOW_SAMPLES) in full-scale units."""
    sounds: list[str]
    """The finer labels of what the activity is made of."""


class Stage:
    """A room, and the sounds that can be played in it."""

    def __init__(
        self, rng: np.random.Generator, library: Library, responses: Floats, plain: bool
    ) -> None:
        """`plain` keeps to what domact meets when installed: a good array across a room."""
        self._rng, self._library, self._plain = rng, library, plain
        self._places: Spectrum = scipy.fft.rfft(responses, spectra.TRACK_SAMPLES)

    def render(self, activity: str) -> Scene:
        rng, library = self._rng, self._library
        habit = HABITS.get(activity, Habit())
        floor = noise_floor(rng, self._places.shape[1])
        if activity == ABSENCE and rng.random() < 0.12:
            return Scene(record(rng, floor, self._plain), [QUIET])
        distance = 1 if self._plain else rng.random()
        dry = distance < DRY_SHARE
        room_share = (
            0 if dry else rng.uniform(0.1, 0.5) if distance < DRY_SHARE + CLOSE_SHARE else 1
        )
        heard, sounds = self._play(activity, room_share)
        over_floor_db = rng.uniform(*habit.over_floor_db)
        if dry:  # a recording as it is, with little but its own noise
            over_floor_db += rng.uniform(5, 30)
        elif sounds[0] in FAINT:
            over_floor_db = min(rng.uniform(*habit.over_floor_db, size=3))
        heard += floor * amplitude(-over_floor_db)
        if ABSENCE in library and rng.random() < (0.1 if dry else 0.45):
            level_db = min(rng.uniform(-8, 12) - over_floor_db, rng.uniform(-14, -6))
            heard += self._play(ABSENCE, 1)[0] * amplitude(level_db)
        voices = TV if rng.random() < 0.7 else TALK
        if voices in library and rng.random() < habit.voices_behind:
            heard += self._play(voices, 1)[0] * amplitude(rng.uniform(-13, 7))
        return Scene(record(rng, heard, self._plain), sounds)

    def _play(self, activity: str, room_share: float) -> tuple[Spectrum, list[str]]:
        rng = self._rng
        performance = perform(rng, self._library, activity, self._plain)
        heard = np.zeros(self._places.shape[1:], np.complex64)
        for track in performance.tracks:
            place = self._places[rng.integers(len(self._places))]
            path = place * np.float32(room_share) + np.float32(np.sqrt(1 - room_share**2))
            heard += scipy.fft.rfft(track) * path
        if activity == TV:  # through a small loudspeaker
            heard *= spectra.high_pass(rng.uniform(90, 320), int(rng.integers(2, 4)))
        elif performance.sounds[0] in OUTDOORS and room_share == 1 and rng.random() < 0.5:
            heard *= spectra.low_pass(rng.uniform(500, 4_000), 1)  # through a window
        heard *= spectra.colouring(rng, rng.uniform(0, 1 if self._plain else 2.5))
        return heard, performance.sounds
