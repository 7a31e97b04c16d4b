"""Chooses when to look at the sound between windows, and at which seconds of it."""

import numpy as np

from domact_edge.audio.blocks import Block
from domact_edge.core.ndarrays import Floats
from domact_edge.features.novelty import Novelty

LOOKS_AFTER = 2, 3, 4, 6  # blocks from an onset
# Sound that never stops changing may cost one look in five seconds, after a first dozen.
LOOKS_A_BLOCK, MOST_SAVED = 0.2, 12


class Onsets:
    """Follows one onset at a time: a second that sounds new, and those after it."""

    def __init__(self) -> None:
        self._novelty = Novelty()
        self._since: list[Block] = []
        self._allowance = float(MOST_SAVED)

    def push(self, block: Block, power: Floats) -> Floats | None:
        """Take a block and its spectrogram. Return the sound since the onset, if a look is due."""
        self._allowance = min(self._allowance + LOOKS_A_BLOCK, MOST_SAVED)
        if self._since and not block.follows(self._since[-1]):
            self.settle()
        if not (self._novelty.is_novel(power) or self._since):
            return None
        self._since.append(block)
        samples = None
        if len(self._since) in LOOKS_AFTER and self._allowance >= 1:
            self._allowance -= 1
            samples = np.hstack([each.samples for each in self._since])
        if len(self._since) == LOOKS_AFTER[-1]:
            self.settle()
        return samples

    def settle(self) -> None:
        """Stop following the onset, since the last look left no doubt."""
        self._since.clear()
