"""Chooses the few windows of a day that keep their features beside the journal.

They become the exemplars that a cluster teaches with, and the anchors of lessons from the
journal. Both are carried to a new bundle by them.
"""

from collections import Counter

import numpy as np

from domact_edge.models.outputs import ModelOutputs
from domact_edge.storage.journal import DAY_S

TURNS = {2, 6, 20, 200}  # these windows of each activity, each day, are kept
# So is a sound that is unlike the examples before it, as far as an allowance goes.
NOVEL_A_DAY, NOVEL_AT_ONCE = 18, 9
NOVEL_FROM, NOVEL_WHEN_SCARCE = 0.2, 0.5  # in half squared distances between embeddings
REMEMBERED = 128


class ExampleChoice:
    def __init__(self) -> None:
        self._turns: Counter[int] = Counter()
        self._age_s, self._allowance, self._was_novel = 0.0, float(NOVEL_AT_ONCE), False
        self.forget()

    def forget(self) -> None:
        """Treat every sound as new, since the examples are erased or of another bundle."""
        self._embeddings = np.empty((0, 0), np.float32)

    def keeps(self, outputs: ModelOutputs, age_s: float) -> bool:
        """Count a window, and return whether its features are to be kept."""
        if age_s // DAY_S != self._age_s // DAY_S:
            self._turns.clear()
        earned, self._age_s = (age_s - self._age_s) * NOVEL_A_DAY / DAY_S, age_s
        self._allowance = min(self._allowance + earned, NOVEL_AT_ONCE)
        self._turns[kind := int(outputs.scores.argmax())] += 1
        known = self._embeddings.reshape(-1, len(outputs.embedding))
        scarcity = 1 - self._allowance / NOVEL_AT_ONCE
        distance = 1 - (known @ outputs.embedding).max(initial=0)
        is_novel = distance > NOVEL_FROM + scarcity * (NOVEL_WHEN_SCARCE - NOVEL_FROM)
        has_lasted, self._was_novel = is_novel and self._was_novel, is_novel
        if self._turns[kind] not in TURNS:
            if not has_lasted or self._allowance < 1:
                return False
            self._allowance -= 1
        self._embeddings = np.vstack([known[1 - REMEMBERED :], outputs.embedding])
        return True
