"""A bundle: a folder of INT8 models with a manifest that says how to feed them."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from domact_edge.core.errors import DomactError
from domact_edge.features.config import FeatureConfig

FORMAT = 2  # also stands for the normalisation in features/planes.py and features/cepstra.py
MANIFEST = "manifest.json"
STARTER = Path(__file__).parent / "starter"
CLASSIFIER, CLUSTERS = "classifier", "clusters"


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
    reference: dict[str, list[float]] = field(default_factory=dict)
    """By file name, its answer to the sound of `reference.py`. Format 1 has none."""
    format: int = FORMAT

    @property
    def text(self) -> str:
        return json.dumps(asdict(self), indent=2) + "\n"


def named_bundle(path: Path) -> Path:
    """The name `starter` stands for the shipped bundle, unless there is such a folder."""
    return STARTER if str(path) == STARTER.name and not path.exists() else path


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Bundle:
    def __init__(self, folder: Path = STARTER) -> None:
        self.folder = folder
        if not (folder / MANIFEST).is_file():
            raise DomactError(f"{folder} is not a bundle; give a folder that domact-quantize wrote")
        try:
            fields: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
            if fields["format"] > FORMAT:
                raise DomactError(f"the bundle {folder} needs a newer domact; upgrade domact")
            features = FeatureConfig.from_dict(fields["features"])
            self.manifest = Manifest(**{**fields, "features": features})
            if not self.manifest.labels or any(map(os.path.dirname, self.manifest.checksums)):
                raise ValueError
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise self._damaged(MANIFEST) from error

    @property
    def id(self) -> str:
        """The name and a hash: two bundles with one id give the same answers."""
        content = json.dumps(self.manifest.checksums, sort_keys=True).encode()
        return f"{self.manifest.name}-{checksum(content)[:8]}"

    def read(self, file: str) -> bytes:
        path = self.folder / file
        content = path.read_bytes() if path.is_file() else b""
        if checksum(content) != self.manifest.checksums.get(file):
            raise self._damaged(file)
        return content

    def verify(self) -> "Bundle":
        """All of it, so that a runtime that is not in use today is whole too."""
        for file in self.manifest.checksums:
            self.read(file)
        return self

    def _damaged(self, file: str) -> DomactError:
        return DomactError(f"{file} in the bundle {self.folder} is damaged; copy the bundle again")
