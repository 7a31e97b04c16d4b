"""Tells a noise gate, whose digital silence is a quiet room, from a microphone that has died."""

import math
from itertools import groupby

import numpy as np

from domact_edge.audio.format import WINDOW_S
from domact_edge.core.ndarrays import Floats

BLOCKS, CHECKED_A_BLOCK = 100, 32  # in a window
BLOCK_S = WINDOW_S / BLOCKS
SILENT_SPAN = 2e-7  # under the second bit of 24
LONGEST_BURST_S = 30  # a gate soon closes again; a mute switch or a failing driver does not
LONGEST_SILENCE_S = 12 * 3600  # after this, even a gated microphone may be dead


class GateDetector:
    """A source counts as gated once a short sound has had digital silence on both sides."""

    def __init__(self, hop_s: float) -> None:
        self._new_blocks = round(min(hop_s, WINDOW_S) / BLOCK_S)
        self._block_s = hop_s / self._new_blocks
        self._sound_s, self._silence_s = math.inf, 0.0
        self.is_gated = False

    def update(self, samples: Floats) -> bool:
        """Take the next window, and return whether it holds or follows digital silence."""
        blocks = samples.reshape(len(samples), BLOCKS, -1)
        silent = (
            np.ptp(blocks[..., :: blocks.shape[-1] // CHECKED_A_BLOCK | 1], axis=2) < SILENT_SPAN
        ).all(axis=0)
        followed = self._silence_s > 0
        for is_silent, run in groupby(silent[-self._new_blocks :].tolist()):
            blocks_in_run = len(list(run))
            if is_silent:
                self.is_gated |= 0 < self._sound_s <= LONGEST_BURST_S
                self._sound_s, self._silence_s = 0, self._silence_s + blocks_in_run * self._block_s
                self.is_gated &= self._silence_s < LONGEST_SILENCE_S
            else:
                self._sound_s, self._silence_s = self._sound_s + blocks_in_run * BLOCK_S, 0
        return followed or silent.mean() > 0.5
