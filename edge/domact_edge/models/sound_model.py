"""Runs the sound model: Google's YAMNet, which knows 521 classes of sound."""

import io
import tarfile
import threading
import zipfile
from pathlib import Path

import numpy as np

from domact_edge.core.errors import DomactError
from domact_edge.core.ndarrays import Floats
from domact_edge.models.runtimes.tflite import TfliteSession

FRAME_SAMPLES = 15_600
CLASSES = 521
TABLE = Path(__file__).with_name("sound_classes.toml")
LABEL_LIST = "yamnet_label_list.txt"
LARGEST_BYTES = 50_000_000  # ten times its size
CURE = "run `domact-edge model fetch`, or give YAMNet's classification-tflite file"

# Chosen on sets of recordings that the classifier did not train on.
HEARD_FRAMES = 4  # the loudest of a window; the others only dilute them
LOUDEST_RMS = 0.03  # its answers depend on the level, and ours must not


def model_file(content: bytes) -> bytes:
    """Return the model itself, also from the archive in which its hub sends it."""
    if not content.startswith(b"\x1f\x8b"):
        return content
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        member = next(each for each in archive if each.name.endswith(".tflite"))
        file = archive.extractfile(member)
        return file.read(LARGEST_BYTES) if file else b""


class SoundModel:
    def __init__(self, content: bytes, name: str) -> None:
        try:
            content = model_file(content)
            self.class_names = (
                zipfile.Path(io.BytesIO(content), LABEL_LIST).read_text().splitlines()
            )
            self._session = TfliteSession(content)
            if self._session.input_shape[-1] != FRAME_SAMPLES or len(self.class_names) != CLASSES:
                raise ValueError
        except ImportError as error:
            raise DomactError(
                "the sound model needs TFLite; run: pip install ai-edge-litert"
            ) from error
        except Exception as error:  # three formats, each with its own kinds of error
            raise DomactError(f"{name} is another model, or is damaged; {CURE}") from error
        self.ran_on = self._session.ran_on
        self._lock = threading.Lock()  # the daemon's worker runs the same interpreter

    @classmethod
    def read(cls, path: Path) -> "SoundModel":
        try:
            with path.open("rb") as file:
                return cls(file.read(LARGEST_BYTES), str(path))
        except OSError as error:
            raise DomactError(f"cannot read {path}: {error.strerror}; {CURE}") from error

    def __call__(self, samples: Floats) -> Floats:
        """Return each class's mean score over the loudest seconds of one channel, at any gain."""
        frames = _framed(samples - samples.mean())
        frames *= np.float32(LOUDEST_RMS / (np.sqrt(frames.var(axis=1).max()) + 1e-12))
        treble = np.diff(frames).var(axis=1)  # rumble would otherwise choose the seconds
        loudest = frames[np.argsort(treble)[-HEARD_FRAMES:]].clip(-1, 1)
        return np.asarray(self.frames(loudest.ravel()).mean(axis=0))

    def frames(self, samples: Floats) -> Floats:
        """Return (frames, CLASSES) for the samples as they are, without overlap as in Frigate."""
        frames = _framed(samples).reshape(-1, *self._session.input_shape)
        with self._lock:
            return np.array([self._session.run(frame)[0].ravel() for frame in frames])


def _framed(samples: Floats) -> Floats:
    return samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
