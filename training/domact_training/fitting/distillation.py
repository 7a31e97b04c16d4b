"""Distillation: a classifier also learns to predict what a teacher makes of each window."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from torch import Tensor, nn

from domact_edge.core.errors import DomactError
from domact_edge.core.ndarrays import Floats
from domact_training.data.clips import Clip
from domact_training.data.feature_set import FeatureSet
from domact_training.data.teacher import STEPS

FITTED_WINDOWS = 6_000  # that the components are found on
CHUNK = 500
SOFTENING = 2.0  # the temperature of the teacher's scores


@dataclass(frozen=True)
class Distillation:
    """Holds a preset's `[fit.distillation]` table. It applies only with `--teacher`."""

    layers: tuple[int, ...] = (2, 3)
    components: int = 128
    window_weight: float = 2.0
    """Of the leading components of the teacher's mean and deviation over the window."""
    step_weight: float = 2.0
    """Of those of its mean over each second."""
    score_share: float = 0.3
    """How much of a label gives way to the scores of a linear head on the teacher."""


@dataclass(frozen=True)
class TeacherTargets:
    """Holds what the student is to predict, for the windows that the teacher heard."""

    places: Tensor
    """For each of the student's rows, its place in the other tensors, or -1."""
    windows: Tensor
    """(windows, components)."""
    steps: Tensor
    """(windows, STEPS, components)."""
    scores: Tensor
    """(windows, labels)."""

    @classmethod
    def of(
        cls, heard: FeatureSet, rows: Sequence[Clip], labels: list[str], components: int
    ) -> "TeacherTargets":
        """Reduce the teacher's features to targets. `rows` has the clip of each student's row."""
        activities = np.array([clip.activity for clip in heard.clips])
        if len(heard) < len(labels) or set(labels) - set(activities):
            raise DomactError("the teacher must hear every label; give --teacher-hears more data")
        windows, steps = _pooled(heard, components)
        windows = _leading(windows, min(2 * components, len(windows) - 1))
        return cls(
            torch.tensor(_places(heard.clips, rows)),
            torch.from_numpy(_unit_variance(windows[:, :components])),
            torch.from_numpy(_unit_variance(steps)),
            torch.from_numpy(_head_scores(windows, activities, labels)),
        )

    def take(self, rows: Sequence[int]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return whether the teacher heard each row, and its three targets, or zeros if not."""
        places = self.places[list(rows)]
        heard = (places >= 0).float()[:, None]
        return (
            heard,
            self.windows[places] * heard,
            self.steps[places] * heard[..., None],
            self.scores[places] * heard,
        )


class StudentHeads(nn.Module):
    """Predicts the teacher's components from a backbone. It is dropped after training."""

    def __init__(self, channels: int, targets: TeacherTargets, settings: Distillation) -> None:
        super().__init__()
        self._settings = settings
        self.window = nn.Linear(2 * channels, targets.windows.shape[-1])
        self.step = nn.Linear(channels, targets.steps.shape[-1])
        for layer in (self.window, self.step):
            nn.init.zeros_(layer.weight)  # so that a trained backbone is not jolted at the start

    def forward(
        self, frames: Tensor, summary: Tensor, heard: Tensor, windows: Tensor, steps: Tensor
    ) -> Tensor:
        """Return the loss. After mixup, `heard` is a share, and the targets are scaled by it."""
        seconds = nn.functional.adaptive_avg_pool1d(frames.float(), STEPS).transpose(1, 2)
        window_loss = (self.window(summary) * heard - windows).square().mean()
        step_loss = (self.step(seconds) * heard[..., None] - steps).square().mean()
        loss: Tensor = (
            self._settings.window_weight * window_loss + self._settings.step_weight * step_loss
        )
        return loss / heard.mean().clip(0.1)


def _pooled(heard: FeatureSet, components: int) -> tuple[Floats, Floats]:
    """Return each window's mean and deviation, and the leading components of its steps."""
    rng = np.random.default_rng(0)
    chosen = np.sort(rng.permutation(len(heard))[:FITTED_WINDOWS]).tolist()
    sample = heard.take(chosen)[0][np.arange(len(chosen)), rng.integers(STEPS, size=len(chosen))]
    spread = sample.std(axis=0) + 1e-4
    axes = PCA(min(components, *sample.shape), random_state=0).fit(sample / spread)
    windows, steps = [], []
    for at in range(0, len(heard), CHUNK):
        means, deviation = heard.take(range(at, min(at + CHUNK, len(heard))))
        windows.append(np.hstack([means.mean(axis=1), deviation]))
        steps.append((means / spread - axes.mean_) @ axes.components_.T)
    return np.concatenate(windows), np.concatenate(steps)


def _leading(features: Floats, count: int) -> Floats:
    standard = (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-4)
    return np.asarray(PCA(min(count, features.shape[1]), random_state=0).fit_transform(standard))


def _unit_variance(components: Floats) -> Floats:
    """Whiten halfway, so that the first few components are not all that counts."""
    spread = components.reshape(-1, components.shape[-1]).std(axis=0) + 1e-6
    halfway = components / np.sqrt(spread)
    return np.asarray(halfway / halfway.std(), np.float32)


def _head_scores(windows: Floats, activities: np.ndarray, labels: list[str]) -> Floats:
    inputs, labelled = scale(windows.astype(float)), activities != ""
    head = LogisticRegression(C=0.05, max_iter=300).fit(inputs[labelled], activities[labelled])
    order = [list(head.classes_).index(label) for label in labels]
    softened = head.predict_proba(inputs)[:, order] ** (1 / SOFTENING)
    return np.asarray(softened / softened.sum(axis=1, keepdims=True), np.float32)


def _places(heard: Sequence[Clip], rows: Sequence[Clip]) -> list[int]:
    """Match the windows of each file in their order."""
    waiting = defaultdict(list)
    for place, clip in reversed(list(enumerate(heard))):
        waiting[clip.file].append(place)
    return [waiting[clip.file].pop() if waiting[clip.file] else -1 for clip in rows]
