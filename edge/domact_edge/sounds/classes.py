"""Detects the sound model's sounds, and runs it only on seconds that could hold one."""

from collections.abc import Container, Mapping

import numpy as np

from domact_edge.core.ndarrays import Floats
from domact_edge.models.sound_model import FRAME_SAMPLES, SoundModel
from domact_edge.sounds.choices import ClassSound
from domact_edge.sounds.detection import Detection

RISE = 8.0  # in power, over the background
RMS = 0.05


class ClassDetector:
    """Serves one unbroken stream."""

    def __init__(self, model: SoundModel, sounds: Mapping[str, ClassSound]) -> None:
        self._model, self._sounds = model, sounds
        self._columns = {
            name: [model.class_names.index(each) for each in sound.classes]
            for name, sound in sounds.items()
        }
        self._samples = np.zeros(FRAME_SAMPLES, np.float32)
        self._background = 0.0

    def push(self, samples: Floats, power: Floats, on: Container[str]) -> list[Detection]:
        self._samples = np.concatenate([self._samples, samples])[-FRAME_SAMPLES:]
        levels = power[:, 5:].sum(axis=1)
        rose = levels.max() > RISE * self._background
        self._background += (float(levels.mean()) - self._background) / 8
        if not rose and not any(name in on for name in self._sounds):
            return []
        frame = self._samples - self._samples.mean()
        scores = self._model.frames(frame * np.float32(RMS / (frame.std() + 1e-12)))[0]
        best = {name: float(scores[columns].max()) for name, columns in self._columns.items()}
        return [
            Detection(name, best[name], 1.0, sound.hold_s)
            for name, sound in self._sounds.items()
            if best[name] >= sound.threshold
        ]
