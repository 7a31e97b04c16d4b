"""The lossy codecs that cameras, phones and files put sound through."""

import io

import numpy as np
import soundfile
import soxr

from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.core.ndarrays import Floats
from domact_training.simulation.library import pick

CODECS = {
    ("WAV", "ULAW", 8_000): 3.0,
    ("WAV", "ALAW", 8_000): 2.0,
    ("WAV", "IMA_ADPCM", 8_000): 1.0,
    ("WAV", "GSM610", 8_000): 0.5,
    ("MP3", "MPEG_LAYER_III", 8_000): 1.0,
    ("MP3", "MPEG_LAYER_III", 16_000): 2.5,
}
"""How often each format, encoding and rate is drawn. MP3 stands in for a camera's AAC."""


def through_codec(rng: np.random.Generator, sound: Floats) -> Floats:
    """Return one channel after a random codec has encoded and decoded it."""
    container, encoding, rate_hz = pick(rng, list(CODECS), list(CODECS.values()))
    file = io.BytesIO()
    soundfile.write(
        file,
        soxr.resample(sound, SAMPLE_RATE_HZ, rate_hz).clip(-1, 0.999),
        rate_hz,
        encoding,
        format=container,
        compression_level=rng.uniform(0.6, 0.95) if container == "MP3" else None,
    )
    file.seek(0)
    frames = len(sound) * rate_hz // SAMPLE_RATE_HZ
    decoded = soundfile.read(file, frames, dtype="float32", fill_value=0)[0]
    return np.asarray(soxr.resample(decoded, rate_hz, SAMPLE_RATE_HZ).clip(-1, 0.999))
