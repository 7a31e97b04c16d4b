"""Defines all the features of a window, and the compact form in which a home stores them."""

import io
import zipfile
import zlib
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from domact_edge.core.ndarrays import Doubles, Floats
from domact_edge.features.extractor import Features
from domact_edge.features.signature import Signature, rotate

STEP_NEPERS = 0.05  # 0.4 dB a step, so that a byte spans 110 dB


@dataclass(frozen=True)
class StoredFeatures:
    """A window's features in a quarter of the memory. They hold no samples."""

    scattering: NDArray[np.uint8]
    numbers: Doubles
    mfcc: NDArray[np.float16]
    signature: NDArray[np.float16]
    sound_classes: NDArray[np.float16] = field(default_factory=lambda: np.empty(0, np.float16))

    def pack(self, rotation: int = 0) -> bytes:
        """Return them compressed, with the signature's channels rotated by so many steps."""
        rotated = replace(self, signature=_halved(rotate(_as_signature(self.signature), rotation)))
        np.savez_compressed(file := io.BytesIO(), **vars(rotated))
        return file.getvalue()


@dataclass(frozen=True)
class WindowFeatures:
    """A window's features before normalisation, which any bundle with such features can read."""

    sound: Features
    signature: Signature
    sound_classes: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    """The sound model's scores: empty without one, and zeros where it was not worth running."""

    def compact(self) -> StoredFeatures:
        sound = self.sound
        peak = max(float(sound.s1.max()), 1e-20)
        steps = np.log(np.vstack([sound.s1, sound.s2]) / peak + 1e-20) / -STEP_NEPERS
        return StoredFeatures(
            scattering=steps.round().clip(0, 255).astype(np.uint8),
            numbers=np.array([len(sound.s1), peak, sound.level_dbfs]),
            mfcc=sound.mfcc.astype(np.float16),
            signature=_halved(self.signature),
            sound_classes=self.sound_classes.astype(np.float16),
        )

    @classmethod
    def unpack(cls, content: bytes) -> "WindowFeatures | None":
        """Undo `StoredFeatures.pack`. Return None if the bytes are damaged."""
        try:
            stored = StoredFeatures(**np.load(io.BytesIO(content)))
        except (ValueError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
            return None
        bands, peak, level_dbfs = stored.numbers.tolist()
        scattering = (peak * np.exp(stored.scattering * -STEP_NEPERS)).astype(np.float32)
        s1, s2 = np.split(scattering, [int(bands)])
        sound = Features(s1, s2, stored.mfcc.astype(np.float32), level_dbfs)
        return cls(sound, _as_signature(stored.signature), stored.sound_classes.astype(np.float32))


def _halved(signature: Signature) -> NDArray[np.float16]:
    return signature.view(np.float32).astype(np.float16)


def _as_signature(halves: NDArray[np.float16]) -> Signature:
    return halves.astype(np.float32).view(np.complex64)
