"""Detects the sound model's sounds, and runs it only on seconds that could hold one."""

from collections import deque
from collections.abc import Collection, Mapping

import numpy as np

from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.core.ndarrays import Floats
from domact_edge.models.sound_model import FRAME_SAMPLES, SoundModel
from domact_edge.sounds.class_table import ClassSound
from domact_edge.sounds.denoising import HOP, denoised
from domact_edge.sounds.detection import Detection
from domact_edge.sounds.rises import Rise, Rises

LOOKS_PER_S = 4
LOOK_HOP = SAMPLE_RATE_HZ // LOOKS_PER_S
KEPT_SAMPLES = 160 * HOP  # two and a half seconds, so that the noise shows around a sound
# Its scores depend on the level, and ours must not.
PLAIN_RMS, DENOISED_RMS = 0.04, 0.015
HINT = 0.04  # the score from which a second gets all its looks
FAMILIAR_SKIPPED_S = 2  # between looks, while talk or clatter goes on as before
STAYING = 0.5  # of the threshold
LEAST_UNCHANGED = 0.25  # the score when nothing rises, or a hum would hold an alarm on for ever


class Looks:
    """Gathers the looks at one sound."""

    def __init__(self, sound: ClassSound, class_names: list[str]) -> None:
        self.sound = sound
        self._classes, self._rivals, self._hints = (
            [class_names.index(name) for name in names]
            for names in (sound.classes, sound.rivals, sound.classes + sound.hints)
        )
        self._looks = deque([0.0] * sound.looks, sound.looks)
        self._rival = 0.0

    def is_hinted_at(self, scores: list[float]) -> bool:
        """Return whether a look makes more worth while. Not so while a rival goes on."""
        rival = self.sound.rival_weight * self._rival * self.sound.rival_memory**LOOKS_PER_S
        return self.sound.looks > 1 and max(scores[each] for each in self._hints) - rival >= HINT

    def add(self, scores: list[float]) -> float:
        """Take a look's scores by class, and return the sound's score."""
        rivals = (scores[each] for each in self._rivals)
        self._rival = max(self._rival * self.sound.rival_memory, 0, *rivals)
        best = max(scores[each] for each in self._classes)
        self._looks.append(max(best - self.sound.rival_weight * self._rival, 0))
        return sum(self._looks) / len(self._looks)

    def skip(self, looks: int) -> None:
        self._rival *= self.sound.rival_memory**looks
        self._looks.extend([0.0] * min(looks, len(self._looks)))


class ClassDetector:
    """Serves one unbroken stream."""

    def __init__(self, model: SoundModel, sounds: Mapping[str, ClassSound]) -> None:
        self._model, self._rises = model, Rises()
        self._looks = {name: Looks(each, model.class_names) for name, each in sounds.items()}
        self._blocks: deque[Floats] = deque()
        self._kept = self._unheard = self._skipped = 0
        self._rise, self._was_startled, self._was_hinted = Rise.NONE, False, False

    def push(self, samples: Floats, power: Floats, on: Collection[str]) -> list[Detection]:
        """Take the next samples, their (steps, BANDS), and the names of the sounds that are on."""
        self._blocks.append(samples.copy())
        self._kept, self._unheard = self._kept + len(samples), self._unheard + len(samples)
        while self._kept - len(self._blocks[0]) >= KEPT_SAMPLES + self._unheard:
            self._kept -= len(self._blocks.popleft())
        rise = self._rise = max(self._rise, self._rises.push(power))
        if not (seconds := (self._unheard + LOOK_HOP // 2) // SAMPLE_RATE_HZ):
            return []
        hop = self._unheard // seconds
        self._unheard, self._rise = 0, Rise.NONE
        is_due = self._skipped >= FAMILIAR_SKIPPED_S * LOOKS_PER_S
        if not (
            rise >= (Rise.FAMILIAR if is_due else Rise.NEW)
            or self._was_startled
            or self._was_hinted
            or not self._looks.keys().isdisjoint(on)
        ):
            self._skipped += seconds * LOOKS_PER_S
            return []
        heard = np.concatenate(self._blocks)
        heard = np.pad(heard - heard.mean(), (max(KEPT_SAMPLES + seconds * hop - len(heard), 0), 0))
        ends = [len(heard) - earlier * hop for earlier in reversed(range(seconds))]
        return [each for end in ends for each in self._hear(heard[:end], rise, on)]

    def _hear(self, samples: Floats, rise: Rise, on: Collection[str]) -> list[Detection]:
        """Look at the last second once, and three more times if it may hold a sound that is off."""
        last, startled = self._look(samples, PLAIN_RMS), rise == Rise.STARTLING
        hinted = {name for name, each in self._looks.items() if each.is_hinted_at(last)}
        looks = [last] * LOOKS_PER_S
        if startled or self._was_startled or hinted.difference(on):
            clean = denoised(samples[-KEPT_SAMPLES:])
            looks[:3] = [
                self._look(clean[: HOP - 3 * LOOK_HOP], DENOISED_RMS),
                self._look(samples[: -2 * LOOK_HOP], PLAIN_RMS),
                self._look(clean[: HOP - LOOK_HOP], DENOISED_RMS),
            ]
        is_unchanged = not (rise or self._was_startled or self._was_hinted)
        # A sound may have begun just before the second ended.
        self._was_startled, self._was_hinted = startled, bool(hinted and rise)
        found = []
        for name, seen in self._looks.items():
            sound = seen.sound
            seen.skip(self._skipped)
            score = max([seen.add(each) for each in (looks if sound.looks > 1 else [last])])
            least = sound.threshold * (STAYING if name in on else 1)
            if is_unchanged and sound.looks > 1:
                least = max(least, LEAST_UNCHANGED)
            if score >= least:
                began_ago_s = max(sound.looks / LOOKS_PER_S, 1)
                found.append(Detection(name, score, began_ago_s, sound.hold_s))
        self._skipped = 0
        return found

    def _look(self, samples: Floats, rms: float) -> list[float]:
        frame = samples[-FRAME_SAMPLES:]
        gain = rms / (np.sqrt(np.vdot(frame, frame) / FRAME_SAMPLES) + 1e-12)
        scores: list[float] = self._model.frames(frame * np.float32(gain))[0].tolist()
        return scores
