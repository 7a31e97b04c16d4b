"""The two things a home keeps of a window, and their bytes. Neither holds samples."""

import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from domact_edge.core.ndarrays import Doubles, Floats
from domact_edge.features.extractor import Features
from domact_edge.features.signature import BANDS, PAIRS, Signature

STEP_NEPERS = 0.05  # 0.4 dB a step, so that a byte spans 110 dB


@dataclass(frozen=True)
class CompactExample:
    """An example in a quarter of the memory. Few are ever stored, so compressing can wait."""

    scattering: NDArray[np.uint8]
    numbers: Doubles
    mfcc: NDArray[np.float16]
    signature: NDArray[np.float16]

    def pack(self) -> bytes:
        np.savez_compressed(file := io.BytesIO(), **vars(self))
        return file.getvalue()


@dataclass(frozen=True)
class Example:
    """A window's features before normalisation. Any bundle with those features can read them."""

    features: Features
    signature: Signature

    def compact(self) -> "CompactExample":
        features = self.features
        peak = max(float(features.s1.max()), 1e-20)
        steps = np.log(np.vstack([features.s1, features.s2]) / peak + 1e-20) / -STEP_NEPERS
        return CompactExample(
            scattering=steps.round().clip(0, 255).astype(np.uint8),
            numbers=np.array([len(features.s1), peak, features.level_dbfs]),
            mfcc=features.mfcc.astype(np.float16),
            signature=self.signature.view(np.float32).astype(np.float16),
        )

    def pack(self) -> bytes:
        return self.compact().pack()

    @classmethod
    def unpack(cls, content: bytes) -> "Example":
        parts = np.load(io.BytesIO(content))
        bands, peak, level_dbfs = parts["numbers"].tolist()
        scattering = (peak * np.exp(parts["scattering"] * -STEP_NEPERS)).astype(np.float32)
        s1, s2 = np.split(scattering, [int(bands)])
        features = Features(s1, s2, parts["mfcc"].astype(np.float32), level_dbfs)
        return cls(features, parts["signature"].astype(np.float32).view(np.complex64))


@dataclass(frozen=True)
class Trace:
    """What one bundle made of a window. Traces of different bundles cannot be compared."""

    scores: Floats
    embedding: Floats
    """The classifier's, of length 1."""
    capsules: Floats
    """The CCAN's embedding."""
    ripple: Floats
    signature: Signature

    def pack(self) -> bytes:
        """A byte a number; all of them lie between -1 and 1."""
        parts = [np.sqrt(self.scores), self.embedding, self.capsules, self.ripple]
        sizes = np.array([len(part) for part in parts], "<u2")
        numbers = np.concatenate([*parts, self.signature.view(np.float32).ravel()]).clip(-1, 1)
        return sizes.tobytes() + np.asarray(np.round(127 * numbers), np.int8).tobytes()

    @classmethod
    def unpack(cls, content: bytes) -> "Trace":
        sizes = np.frombuffer(content, "<u2", 4)
        numbers = np.frombuffer(content, np.int8, offset=sizes.nbytes).astype(np.float32)
        roots, embedding, capsules, ripple, phases = np.split(
            numbers / np.float32(127), np.cumsum(sizes)
        )
        signature = phases.copy().view(np.complex64).reshape(len(PAIRS), BANDS)
        return cls(roots**2, embedding, capsules, ripple, signature)
