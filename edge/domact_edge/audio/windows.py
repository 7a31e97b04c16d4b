"""Cuts a stream of blocks, at any rate, into windows at ours."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import soxr

from domact_edge.audio.format import SAMPLE_RATE_HZ, WINDOW_S, WINDOW_SAMPLES
from domact_edge.core.ndarrays import Floats

SHORTEST_S = 0.25


@dataclass(frozen=True)
class Window:
    samples: Floats
    """(channels, WINDOW_SAMPLES), full scale at 1."""
    start_s: float
    """From the start of the stream."""

    @property
    def end_s(self) -> float:
        return self.start_s + WINDOW_S


class Windower:
    """Serves one unbroken stream. After a gap, make a new one, so that no window spans it."""

    def __init__(self, rate_hz: int, channels: int, hop_s: float = WINDOW_S) -> None:
        self._resampler = (
            soxr.ResampleStream(rate_hz, SAMPLE_RATE_HZ, channels)
            if rate_hz != SAMPLE_RATE_HZ
            else None
        )
        self._hop = round(hop_s * SAMPLE_RATE_HZ)
        self._buffer = np.empty((channels, WINDOW_SAMPLES), np.float32)
        self._filled = 0
        self._start = 0
        self.windows = 0
        """How many it has given."""
        self._offset: Floats | None = None

    def push(self, block: Floats, last: bool = False) -> Iterator[Window]:
        """Take (frames, channels) and yield the windows that it completes."""
        return self._cut(self._resample(block, last))

    def _resample(self, block: Floats, last: bool = False) -> Floats:
        if self._resampler is not None:
            # A DC offset would be a step at each end of the stream, and ring in the resampler.
            if self._offset is None and len(block):
                self._offset = block.mean(axis=0)
            if self._offset is not None:
                block = self._resampler.resample_chunk(block - self._offset, last=last)
        return block

    def _cut(self, block: Floats) -> Iterator[Window]:
        while len(block):
            if self._filled < 0:  # a hop longer than the window skips sound
                taken = min(len(block), -self._filled)
            else:
                taken = min(len(block), WINDOW_SAMPLES - self._filled)
                self._buffer[:, self._filled : self._filled + taken] = block[:taken].T
            self._filled += taken
            block = block[taken:]
            if self._filled == WINDOW_SAMPLES:
                yield self._advance()

    def finish(self) -> Iterator[Window]:
        """End the stream. One that is shorter than a window is looped to fill one."""
        yield from self.push(np.empty((0, len(self._buffer)), np.float32), last=True)
        if self._start == 0 and self._filled >= SHORTEST_S * SAMPLE_RATE_HZ:
            heard, self.windows = self._buffer[:, : self._filled], 1
            yield Window(np.stack([loop(channel, WINDOW_SAMPLES) for channel in heard]), 0.0)

    def _advance(self) -> Window:
        window = Window(self._buffer, self._start / SAMPLE_RATE_HZ)
        self._start, self.windows = self._start + self._hop, self.windows + 1
        self._filled -= self._hop
        self._buffer = np.empty_like(self._buffer)
        if self._filled > 0:
            self._buffer[:, : self._filled] = window.samples[:, self._hop :]
        return window


def loop(sound: Floats, length: int) -> Floats:
    """Repeat a sound to `length` samples, cross-fading so that the joins do not click."""
    fade = min(SAMPLE_RATE_HZ // 20, len(sound) // 4)
    sound = sound - sound.mean()
    angle = np.linspace(0, np.pi / 2, fade, dtype=np.float32)
    period = sound[: len(sound) - fade].copy()
    period[:fade] = sound[:fade] * np.sin(angle) + sound[len(period) :] * np.cos(angle)
    return np.concatenate([sound[: len(period)], np.resize(period, length)])[:length]
