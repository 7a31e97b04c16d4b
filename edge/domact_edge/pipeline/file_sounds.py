"""Names the sounds in each window of a recording, by playing it to a `SoundListener`."""

from collections.abc import Callable

from domact_edge.audio.format import SAMPLE_RATE_HZ, WINDOW_S
from domact_edge.core.clock import Clock, ReplayClock
from domact_edge.core.ndarrays import Floats
from domact_edge.features.spectrogram import Spectrogram
from domact_edge.pipeline.sound_listener import SoundListener


class FileSounds:
    def __init__(self, make_listener: Callable[[Clock], SoundListener]) -> None:
        self._clock = ReplayClock(0)
        self._listener = make_listener(self._clock)
        self.scored = self._listener.scored
        self.restart()

    def restart(self, start_s: float = 0.0) -> None:
        """Begin another recording, or go on after a gap."""
        self._clock.elapsed_s, self._spectrogram = start_s, Spectrogram()
        self._listener.interrupt("changed")

    def heard(self, samples: Floats, start_s: float) -> list[str]:
        """Take one channel of the next window. Return its sounds, other than the network's."""
        if not self._listener.hears_samples:
            return []
        known = round((self._clock.elapsed_s - start_s) * SAMPLE_RATE_HZ)
        if known < 0:
            self.restart(start_s)
        for start in range(max(known, 0), len(samples), SAMPLE_RATE_HZ):
            block = samples[start : start + SAMPLE_RATE_HZ]
            self._clock.elapsed_s = start_s + min(start / SAMPLE_RATE_HZ + 1, WINDOW_S)
            self._listener.hear(block, self._spectrogram.push(block))
        return self._listener.pop_heard()
