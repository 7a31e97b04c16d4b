"""A trained model on disk: safetensors weights beside the settings that rebuild it. No pickle."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save

from domact_edge.core.errors import DomactError
from domact_edge.features.config import FeatureConfig
from domact_edge.models.bundle import CLASSIFIER, CLUSTERS
from domact_edge.models.inputs import InputKind, ModelInput, model_input
from domact_training.data.augmentation import Augmentation
from domact_training.data.clips import Clip
from domact_training.data.feeds import CepstralFeed, Feed, LogMelFeed, PlaneFeed
from domact_training.models import plain_autoencoders as plain
from domact_training.models.autoencoder import Autoencoder
from domact_training.models.ccan import Ccan, CcanConfig
from domact_training.models.classifier import ON_LOG_MEL, Classifier
from domact_training.models.stacked_capsules import StackedCapsules, StackedCapsulesConfig
from domact_training.recipes import build, build_network

WEIGHTS = "weights.safetensors"
SETTINGS = "config.json"
REHEARSAL_SET = "rehearsal_set"
RELEASED_REHEARSAL_SET = "keepsakes"  # its name in the checkpoints of 0.1
STARTER = Path(__file__).parent / "starter"
AUTOENCODERS = {
    "ccan": (Ccan, CcanConfig),
    "stacked": (plain.Stacked, plain.StackedConfig),
    "convolutional": (plain.Convolutional, plain.ConvolutionalConfig),
    "lstm": (plain.Recurrent, plain.RecurrentConfig),
    "stacked_capsules": (StackedCapsules, StackedCapsulesConfig),
}

Model = Classifier | Autoencoder


@dataclass(frozen=True)
class Checkpoint:
    kind: str
    """`classifier` or `clusters`."""
    features: FeatureConfig
    network: dict[str, Any]
    fit: dict[str, Any]
    folds: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    credits: str = ""
    """Of the data behind the weights that it started from."""

    @property
    def input_kind(self) -> InputKind:
        """What the model reads on a board."""
        return "planes" if self.kind == CLASSIFIER else "cepstra"

    @property
    def input(self) -> ModelInput:
        return model_input(self.input_kind, self.features)

    def new_model(self) -> Model:
        if self.kind == CLASSIFIER:
            return Classifier(self.network, self.features.scattering, len(self.labels))
        autoencoder, config = build_network(self.network, AUTOENCODERS)
        model: Autoencoder = autoencoder(config, self.input.shape)
        return model

    def feed(self, clips: Sequence[Clip], workers: int | None) -> Feed:
        """The clips as this model takes them."""
        if self.kind == CLUSTERS:
            return CepstralFeed(clips, self.features.mfcc, workers)
        if self.network.get("kind") == ON_LOG_MEL:
            return LogMelFeed(clips, workers)
        augmentation = build(Augmentation, self.fit.get("augmentation", {}))
        return PlaneFeed(clips, self.features.scattering, workers, augmentation)


def save_checkpoint(folder: Path, checkpoint: Checkpoint, model: Model) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    weights = dict(model.state_dict())
    if isinstance(model, Classifier) and model.rehearsal_set is not None:
        weights[REHEARSAL_SET] = model.rehearsal_set.half()
    for name, content in (
        (WEIGHTS, save({name: tensor.cpu().contiguous() for name, tensor in weights.items()})),
        (SETTINGS, f"{json.dumps(asdict(checkpoint), indent=2)}\n".encode()),
    ):
        (unfinished := folder / f"{name}.unfinished").write_bytes(content)
        unfinished.replace(folder / name)


def load_checkpoint(folder: Path, kind: str | None = None) -> tuple[Checkpoint, Model]:
    """The name `starter` stands for the shipped weights, unless there is such a folder."""
    if kind and str(folder) == STARTER.name and not (folder / SETTINGS).exists():
        folder = STARTER / kind
    cure = f"give a folder that `domact-train {kind or 'classifier` or `clusters'}` wrote"
    try:
        settings = json.loads((folder / SETTINGS).read_bytes())
        features = FeatureConfig.from_dict(settings["features"])
        checkpoint = Checkpoint(**{**settings, "features": features})
        model, weights = checkpoint.new_model(), load_file(folder / WEIGHTS)
        for name in (REHEARSAL_SET, RELEASED_REHEARSAL_SET):
            if isinstance(model, Classifier) and name in weights:
                model.rehearsal_set = weights.pop(name).float()
        model.load_state_dict(weights)
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise DomactError(f"{folder} is not a whole checkpoint; {cure}") from error
    if kind not in (None, checkpoint.kind):
        raise DomactError(f"{folder} holds a {checkpoint.kind} model; {cure}")
    return checkpoint, model.eval()
