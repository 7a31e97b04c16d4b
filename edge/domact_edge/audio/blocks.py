"""Cuts a stream into blocks of about a second, beside its windows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from domact_edge.audio.format import SAMPLE_RATE_HZ, WINDOW_S, WINDOW_SAMPLES
from domact_edge.audio.profiles import ArrayProfile
from domact_edge.audio.windows import Window, Windower
from domact_edge.core.ndarrays import Floats

BLOCK_SAMPLES = SAMPLE_RATE_HZ
# A resampler turns a card's second into a little more or less, and the rest is a second away.
SLACK_SAMPLES = BLOCK_SAMPLES // 4


@dataclass(frozen=True)
class Block:
    samples: Floats
    """About a second: (channels, frames), full scale at 1."""
    end_s: float
    """From the start of the stream."""
    profile: ArrayProfile | None = None

    def follows(self, other: "Block") -> bool:
        """Return whether it goes on from another block of the same stream, with no gap."""
        began_s = self.end_s - self.samples.shape[1] / SAMPLE_RATE_HZ
        return abs(began_s - other.end_s) < 1e-6 and len(self.samples) == len(other.samples)

    def by_channel_dbfs(self) -> list[float]:
        powers = self.samples.var(axis=1).tolist()
        return [round(10 * math.log10(each + 1e-14), 1) for each in powers]


class Segmenter(Windower):
    """Gives both the blocks and the windows of one unbroken stream, in the order that they end."""

    def __init__(
        self,
        rate_hz: int,
        channels: int,
        hop_s: float = WINDOW_S,
        profile: ArrayProfile | None = None,
    ) -> None:
        super().__init__(rate_hz, channels, hop_s)
        self._profile = profile
        self._pieces: list[Floats] = []
        self._position = 0

    def segments(self, frames: Floats) -> Iterator[Block | Window]:
        """Take (frames, channels) and yield what that completes."""
        frames = self._resample(frames)
        while len(frames):
            room = BLOCK_SAMPLES - sum(each.shape[1] for each in self._pieces)
            taken = len(frames) if len(frames) < room + SLACK_SAMPLES else room
            piece, frames = frames[:taken], frames[taken:]
            window, start = self._buffer, self._filled
            ended: list[Block | Window] = list(self._cut(piece))
            # A live daemon's caches are cold, so a second copy would cost as much as the first.
            is_in_window = 0 <= start <= WINDOW_SAMPLES - taken
            self._pieces.append(window[:, start:][:, :taken] if is_in_window else piece.T.copy())
            self._position += taken
            if room - taken <= SLACK_SAMPLES:
                pieces, self._pieces = self._pieces, []
                whole = np.hstack(pieces) if len(pieces) > 1 else pieces[0]
                ended.insert(0, Block(whole, self._position / SAMPLE_RATE_HZ, self._profile))
            yield from sorted(ended, key=lambda each: each.end_s)
