"""Reads a bundle: a folder of INT8 models, with a manifest that says how to feed them."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Final, Literal

import msgspec

from domact_edge.core.errors import DomactError
from domact_edge.features.config import FeatureConfig
from domact_edge.models.inputs import InputKind

FORMAT = 3  # also stands for the normalisation that models/inputs.py applies
MANIFEST = "manifest.json"
STARTER = Path(__file__).parent / "starter"
CLASSIFIER: Final = "classifier"
CLUSTERS: Final = "clusters"

Task = Literal["classifier", "clusters"]


@dataclass(frozen=True)
class ModelEntry:
    name: str
    """Its files are NAME.onnx, NAME.tflite and so on."""
    task: Task
    input: InputKind


FORMAT_2_MODELS = (
    ModelEntry(CLASSIFIER, CLASSIFIER, "planes"),
    ModelEntry(CLUSTERS, CLUSTERS, "cepstra"),
)


@dataclass(frozen=True)
class Manifest:
    name: str
    labels: list[str]
    features: FeatureConfig
    checksums: dict[str, str]
    """SHA-256 by file name."""
    training_folds: list[str]
    scores: dict[str, float]
    credits: str
    reference: dict[str, list[float]]
    """Each file's answer to the sound of `reference.py`."""
    models: tuple[ModelEntry, ...] = FORMAT_2_MODELS
    sounds: tuple[str, ...] = ()
    """What the classifier's third output names. Any number of them can go on at once."""
    format: int = FORMAT

    def __post_init__(self) -> None:
        has_both = {entry.task for entry in self.models} == {CLASSIFIER, CLUSTERS}
        if not (self.labels and has_both) or any(map(os.path.dirname, self.checksums)):
            raise ValueError("it needs labels, a model for each task, and plain file names")

    @property
    def text(self) -> str:
        return json.dumps(asdict(self), indent=2) + "\n"


def named_bundle(path: Path) -> Path:
    """Return the shipped bundle's folder for the name `starter`, unless there is such a folder."""
    return STARTER if str(path) == STARTER.name and not path.exists() else path


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Bundle:
    def __init__(self, folder: Path = STARTER) -> None:
        self.folder = folder
        if not (folder / MANIFEST).is_file():
            raise DomactError(f"{folder} is not a bundle; give a folder that domact-quantize wrote")
        self.manifest_file = (folder / MANIFEST).read_bytes()
        try:
            fields: dict[str, Any] = json.loads(self.manifest_file)
            if fields["format"] > FORMAT:
                raise DomactError(f"the bundle {folder} needs a newer domact; upgrade domact")
            self.manifest = msgspec.convert(fields, Manifest)
        except (ValueError, KeyError, TypeError, msgspec.ValidationError) as error:
            raise self._damaged(MANIFEST) from error
        # As the file has them, so that a parameter added to domact later changes no id.
        decisive = [fields[key] for key in ("checksums", "labels", "features")]
        decisive.append([asdict(entry) for entry in self.manifest.models])
        digest = checksum(json.dumps(decisive, sort_keys=True).encode())
        self.id = f"{self.manifest.name}-{digest[:8]}"
        """Two bundles with one id give the same answers."""

    def read(self, file: str) -> bytes:
        """Return a file's content, checked against the manifest."""
        path = self.folder / file
        content = path.read_bytes() if path.is_file() else b""
        if checksum(content) != self.manifest.checksums.get(file):
            raise self._damaged(file)
        return content

    def verify(self) -> "Bundle":
        """Check every file, so that a runtime that is not in use today is whole too."""
        for file in self.manifest.checksums:
            self.read(file)
        return self

    def _damaged(self, file: str) -> DomactError:
        return DomactError(f"{file} in the bundle {self.folder} is damaged; copy the bundle again")
