"""Defines what a bundle makes of one window, and the bytes in which a home stores that."""

from dataclasses import dataclass

import numpy as np

from domact_edge.core.ndarrays import Floats
from domact_edge.features.signature import BANDS, PAIRS, Signature


@dataclass(frozen=True)
class ModelOutputs:
    """All that teaching and discovery use of a window. Two bundles' outputs do not compare."""

    scores: Floats
    embedding: Floats
    """The classifier's embedding, scaled to a length of 1."""
    capsules: Floats
    """The CCAN's embedding."""
    ripple: Floats
    signature: Signature
    sound_classes: Floats
    """As in `WindowFeatures`."""

    def pack(self) -> bytes:
        """Return them as a byte a number; all of them lie between -1 and 1."""
        parts = [np.sqrt(self.scores), self.embedding, self.capsules, self.ripple]
        sizes = np.array([len(part) for part in parts], "<u2")
        numbers = np.concatenate(
            [*parts, self.signature.view(np.float32).ravel(), np.sqrt(self.sound_classes)]
        ).clip(-1, 1)
        return sizes.tobytes() + np.asarray(np.round(127 * numbers), np.int8).tobytes()

    @classmethod
    def unpack(cls, content: bytes) -> "ModelOutputs":
        """Undo `pack`. Bytes of another layout raise a ValueError."""
        sizes = np.frombuffer(content, "<u2", 4)
        numbers = np.frombuffer(content, np.int8, offset=sizes.nbytes).astype(np.float32)
        roots, embedding, capsules, ripple, phases, class_roots = np.split(
            numbers / np.float32(127), np.cumsum([*sizes.tolist(), 2 * len(PAIRS) * BANDS])
        )
        if not sizes[:3].all():
            raise ValueError("the sizes are missing")
        signature = phases.copy().view(np.complex64).reshape(len(PAIRS), BANDS)
        return cls(roots**2, embedding, capsules, ripple, signature, class_roots**2)
