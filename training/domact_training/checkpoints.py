"""A trained model on disk: safetensors weights beside the settings that rebuild it. No pickle."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from domact_edge.errors import DomactError
from domact_edge.features.cepstra import image_shape
from domact_edge.features.config import FeatureConfig
from domact_training.models.ccan import Ccan, CcanConfig
from domact_training.models.classifier import Classifier
from domact_training.recipes import build

WEIGHTS = "weights.safetensors"
SETTINGS = "config.json"


@dataclass(frozen=True)
class Checkpoint:
    kind: str
    """`classifier` or `clusters`."""
    features: FeatureConfig
    network: dict[str, Any]
    fit: dict[str, Any]
    folds: list[str]
    labels: list[str] = field(default_factory=list)

    def new_model(self) -> Classifier | Ccan:
        if self.kind == "classifier":
            return Classifier(self.network, self.features.scattering, len(self.labels))
        return Ccan(build(CcanConfig, self.network), image_shape(self.features.mfcc))


def save_checkpoint(folder: Path, checkpoint: Checkpoint, model: nn.Module) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    weights = {name: tensor.cpu().contiguous() for name, tensor in model.state_dict().items()}
    (folder / WEIGHTS).write_bytes(save(weights))
    (folder / SETTINGS).write_text(json.dumps(asdict(checkpoint), indent=2) + "\n")


def load_checkpoint(folder: Path, kind: str) -> tuple[Checkpoint, nn.Module]:
    cure = f"give a folder that `domact-train {kind}` wrote"
    try:
        settings = json.loads((folder / SETTINGS).read_bytes())
        features = FeatureConfig.from_dict(settings["features"])
        checkpoint = Checkpoint(**{**settings, "features": features})
        model = checkpoint.new_model()
        model.load_state_dict(load_file(folder / WEIGHTS))
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise DomactError(f"{folder} is not a whole checkpoint; {cure}") from error
    if checkpoint.kind != kind:
        raise DomactError(f"{folder} holds a {checkpoint.kind} model; {cure}")
    return checkpoint, model.eval()
