"""Downloads the sound model from its makers' hub. Only `model fetch` and `install` call this."""

import tarfile
import urllib.request
import zlib
from http.client import HTTPException
from pathlib import Path

from domact_edge.core.errors import DomactError
from domact_edge.models.bundle import checksum
from domact_edge.models.sound_model import LARGEST_BYTES, model_file
from domact_edge.storage.layout import SOUND_MODEL
from domact_edge.storage.sound_model import save_sound_model

HUB = "https://www.kaggle.com/api/v1/models/google/yamnet/tfLite/classification-tflite/1/download"
SHA256 = "10c95ea3eb9a7bb4cb8bddf6feb023250381008177ac162ce169694d05c317de"
SILENT_LIMIT_S = 30


def fetch_sound_model(folder: Path, mirror: str | None) -> Path:
    """Put the model in a home's folder, unless it is there already, and return its file."""
    if (file := folder / SOUND_MODEL).is_file() and checksum(file.read_bytes()) == SHA256:
        return file
    return save_sound_model(folder, _download(mirror or HUB))


def _download(url: str) -> bytes:
    by_hand = "download it on another machine, and give it as --sound-model"
    try:
        with urllib.request.urlopen(url, timeout=SILENT_LIMIT_S) as response:
            content = response.read(LARGEST_BYTES)
    except (OSError, ValueError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise DomactError(
            f"cannot download {url}: {cause}; check the network, or {by_hand}"
        ) from error
    try:
        content = model_file(content)
    except (tarfile.TarError, OSError, EOFError, StopIteration, zlib.error):
        content = b""
    if checksum(content) != SHA256:
        raise DomactError(
            f"{url} did not send the sound model, by its hash; try again, or {by_hand}"
        )
    return content
