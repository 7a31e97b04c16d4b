"""One scene: an activity in a room, with whatever else goes on there, as microphones hear it."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.fft

from domact_edge.audio.format import SAMPLE_RATE_HZ, WINDOW_SAMPLES
from domact_edge.audio.windows import loop
from domact_edge.core.activities import ABSENCE
from domact_edge.core.ndarrays import Floats
from domact_edge.features.fft import Spectrum
from domact_training.simulation import priors, spectra
from domact_training.simulation.electrical import interference
from domact_training.simulation.library import Library, loudness, pick
from domact_training.simulation.priors import FAINT, OUTDOORS, PRIORS, TALK, TV, ScenePrior
from domact_training.simulation.recorder import noise_floor, record
from domact_training.simulation.responses import MeasuredResponses
from domact_training.simulation.spectra import TRACK_SAMPLES, amplitude
from domact_training.simulation.tracks import (
    Performance,
    eventful_start,
    excerpt,
    now_and_then,
    perform,
)

QUIET = "quiet"
QUIET_SHARE = 0.25  # of absence
AS_RECORDED_SHARE = 0.2
DRY_SHARE, CLOSE_SHARE = 0.1, 0.2
ONSET_SHARE = 0.12
LOOPED_SHARE = 0.07
INCIDENTAL_SHARE = 0.3
MASKED_DB = -20  # a source so far under the activity gets no tag


@dataclass(frozen=True)
class Scene:
    samples: Floats
    """(microphones, WINDOW_SAMPLES) in full-scale units."""
    sounds: list[str]
    """The finer labels of what the activity is made of."""
    tags: set[str]
    """Those of `clips.TAGS` that can be heard."""


@dataclass(frozen=True)
class _Source:
    """Describes something that sounds in a scene."""

    activity: str
    performance: Performance
    level_db: float = 0
    room_share: float = 1


class Stage:
    """Renders scenes in one room, from the sounds of a library."""

    def __init__(
        self,
        rng: np.random.Generator,
        library: Library,
        room: Floats,
        measured: MeasuredResponses,
        plain: bool,
        with_tv: bool = False,
    ) -> None:
        """`plain` keeps to what domact meets when installed: a good array across a room.

        `with_tv` puts the TV behind every activity that voices can go on behind.
        """
        self._with_tv = with_tv
        self._rng, self._library, self._measured, self._plain = rng, library, measured, plain
        self._places: Spectrum = scipy.fft.rfft(room, TRACK_SAMPLES)
        self._microphones = room.shape[1]

    def render(self, activity: str) -> Scene:
        """Return a random scene of the activity."""
        if activity == ABSENCE and self._rng.random() < QUIET_SHARE:
            return Scene(record(self._rng, self._floor(0.75), self._plain, 4), [QUIET], set())
        if self._varies(AS_RECORDED_SHARE) and not self._with_tv:
            return self._as_recorded(activity)
        return self._in_room(activity)

    def _varies(self, share: float) -> bool:
        return not self._plain and self._rng.random() < share

    def _floor(self, interference_share: float) -> Spectrum:
        """Return the noise of the room and the wiring, with about unit power."""
        floor = noise_floor(self._rng, self._microphones)
        while self._varies(interference_share):
            over_noise = amplitude(self._rng.uniform(-10, 45 * interference_share + 10))
            # Weighted as it masks: a tone hides far less than noise of the same power.
            floor += interference(self._rng) * over_noise
            floor /= (1 + over_noise**2) ** 0.3
            interference_share /= 3
        return floor

    def _as_recorded(self, activity: str) -> Scene:
        """Return one recording with no room, looped as `classify` loops a short file."""
        rng = self._rng
        clip = self._library.draw(rng, activity)
        sound = excerpt(rng, clip, activity)
        if rng.random() < 0.25:
            sound = self._short_piece(sound[None])[0]
        start = int(rng.integers(len(sound))) if len(sound) < TRACK_SAMPLES else 0
        track = loop(sound, TRACK_SAMPLES + start)[start:] / np.float32(loudness(sound))
        floor = self._floor(0.1) * amplitude(-rng.uniform(15, 70))
        samples = record(rng, scipy.fft.rfft(track) + floor, plain=rng.random() < 0.5)
        return Scene(samples, [clip.sound], _tags(activity, [clip.sound]))

    def _in_room(self, activity: str) -> Scene:
        rng, prior = self._rng, PRIORS.get(activity, ScenePrior())
        distance = 1 if self._plain else rng.random()
        dry, far = distance < DRY_SHARE, distance >= DRY_SHARE + CLOSE_SHARE
        performance = perform(rng, self._library, activity, far and not self._varies(0.4))
        main = _Source(activity, performance, 0, 0 if dry else 1 if far else rng.uniform(0.1, 0.6))
        over_floor_db = rng.uniform(*prior.over_floor_db)
        if dry:
            over_floor_db += rng.uniform(0, 20)
        elif performance.sounds[0] in FAINT:
            over_floor_db = min(rng.uniform(*prior.over_floor_db, size=2))
        looped = self._varies(LOOPED_SHARE) and not self._with_tv
        sources = [main] if looped else self._sources(main, prior)
        if ABSENCE in self._library and rng.random() < (0.15 if dry else 0.45):
            level_db = min(rng.uniform(-8, 14) - over_floor_db, rng.uniform(-14, -6))
            sources.append(self._source(ABSENCE, level_db))
        heard = self._floor(0.15) * amplitude(-over_floor_db)
        tags: set[str] = set()
        for source in sources:
            heard += self._hear(source)
            if source.level_db > max(MASKED_DB, -over_floor_db):
                tags |= _tags(source.activity, source.performance.sounds)
        samples = record(rng, heard, self._plain, 2 if activity == ABSENCE else 1)
        if looped:
            samples = np.array([loop(each, WINDOW_SAMPLES) for each in self._short_piece(samples)])
        return Scene(samples.clip(-1, 0.999), performance.sounds, tags)

    def _sources(self, main: _Source, prior: ScenePrior) -> list[_Source]:
        """Return the activity, with the voices and the incidental sounds that go with it."""
        rng, library = self._rng, self._library
        sources = [main]
        if main.activity not in (ABSENCE, "") and self._varies(ONSET_SHARE):
            sources = self._with_onset(main)
        elif rng.random() < INCIDENTAL_SHARE and (
            clip := library.draw_among(rng, prior.incidental)
        ):
            level_db = rng.uniform(*prior.incidental_db)
            sources.append(_Source("", now_and_then(rng, clip), level_db, main.room_share))
        voices, loudest_db = (TV, 7) if rng.random() < 0.8 or self._with_tv else (TALK, -3)
        share = float(prior.voices_behind > 0) if self._with_tv else prior.voices_behind
        if voices in library and rng.random() < share:
            sources.append(self._source(voices, rng.uniform(-13, loudest_db)))
        return sources

    def _with_onset(self, main: _Source) -> list[_Source]:
        """Start the activity in the last 2 to 10 s, after quiet or after a fainter activity."""
        rng = self._rng
        length = int(rng.uniform(2, 10) * SAMPLE_RATE_HZ)
        onset, tracks = TRACK_SAMPLES - length, main.performance.tracks
        start = eventful_start(rng, np.sum(tracks, axis=0), length)
        late = [np.pad(track[start : start + length], (onset, 0)) for track in tracks]
        sources = [replace(main, performance=replace(main.performance, tracks=late))]
        others = [each for each in self._library.activities if each not in ("", main.activity)]
        if others and rng.random() < 0.25:
            before = self._source(pick(rng, others), rng.uniform(-22, -8))
            for track in before.performance.tracks:
                track[onset:] = 0
            sources.append(before)
        return sources

    def _source(self, activity: str, level_db: float) -> _Source:
        return _Source(activity, perform(self._rng, self._library, activity, self._plain), level_db)

    def _short_piece(self, channels: Floats) -> Floats:
        length = min(int(self._rng.uniform(0.7, 4) * SAMPLE_RATE_HZ), channels.shape[1])
        start = eventful_start(self._rng, channels[0], length)
        return channels[:, start : start + length]

    def _hear(self, source: _Source) -> Spectrum:
        rng, share = self._rng, source.room_share
        heard = np.zeros(self._places.shape[1:], np.complex64)
        for track in source.performance.tracks:
            place = self._places[rng.integers(len(self._places))]
            path = place * np.float32(share) + np.float32(np.sqrt(1 - share**2))
            heard += scipy.fft.rfft(track) * path
        if source.activity == TV:
            heard *= self._measured.loudspeaker(rng)
        elif source.performance.sounds[0] in OUTDOORS and share == 1 and rng.random() < 0.5:
            heard *= spectra.low_pass(rng.uniform(500, 4_000), 1)  # through a window
        colouring = spectra.colouring(rng, rng.uniform(0, 1 if self._plain else 2.5))
        heard *= colouring * amplitude(source.level_db)
        return heard


def _tags(activity: str, sounds: list[str]) -> set[str]:
    if activity in priors.TAG_OF_ACTIVITY:
        return {priors.TAG_OF_ACTIVITY[activity]}
    return {tag for tag, members in priors.SOUNDS_OF_TAG.items() if members.intersection(sounds)}
