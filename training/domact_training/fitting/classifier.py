"""How an activity classifier learns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from domact_edge.core.ndarrays import Integers
from domact_training.data.augmentation import Augmentation, repeat_a_piece, shuffle_and_mix
from domact_training.data.clips import SOUND_JOINER
from domact_training.data.feeds import Feed
from domact_training.fitting.distillation import Distillation, StudentHeads, TeacherTargets
from domact_training.fitting.loop import Batch, Task
from domact_training.fitting.muon import Muon
from domact_training.fitting.precision import cpu_has_bfloat16
from domact_training.models.classifier import Classifier
from domact_training.models.plane_net import PlaneNet
from domact_training.recipes import build

UNLABELLED_WEIGHT = 0.3  # how hard sounds of no activity are pushed towards even scores
WARM_UP = 0.15  # of the run
REHEARSED_A_LABEL = 64


@dataclass(frozen=True)
class ClassifierFit:
    epochs: int = 20
    batch: int = 64
    least_windows: int = 0
    """A smaller set is gone through several times an epoch."""
    optimizer: Literal["adamw", "muon"] = "adamw"
    learning_rate: float = 2e-3
    weight_decay: float = 0.05
    label_smoothing: float = 0.05
    balance: bool = False
    """Draw every label equally often."""
    mixup: float = 0.0
    """The alpha of the Beta distribution that blends pairs of examples; 0 is off."""
    sound_weight: float = 0.0
    """The weight of a second task: naming the finer `sound` labels."""
    tag_weight: float = 1.0
    """The weight of naming the network's `tags`, on the clips that list theirs."""
    bfloat16: bool = False
    """Use it on a CPU that has the instructions. A GPU always has mixed precision."""
    temperature: float = 1.0
    """Divides the logits after training. Choose it on held-out groups."""
    offsets: dict[str, float] = field(default_factory=dict)
    """Added to these labels' logits after that, to trade their recall for precision."""
    augmentation: dict[str, Any] = field(default_factory=dict)
    distillation: dict[str, Any] = field(default_factory=dict)


class ClassifierTask(Task):
    """Learns the activities, and beside them the finer sounds, the tags and a teacher's targets."""

    def __init__(
        self,
        model: Classifier,
        feed: Feed,
        labels: list[str],
        fit: ClassifierFit,
        teacher: TeacherTargets | None = None,
    ) -> None:
        super().__init__()
        self.model, self.feed, self.labels, self.fit = model, feed, labels, fit
        self.epochs, self.batch_size = fit.epochs, fit.batch
        self._augmentation = build(Augmentation, fit.augmentation)
        activities = [clip.activity for clip in feed.data.clips]
        number = {label: index for index, label in enumerate(labels)}
        numbers = np.array([number.get(activity, -1) for activity in activities])
        self.rows_of = {
            name: np.flatnonzero(numbers == number.get(name, -1))
            for name in sorted(set(activities))
        }
        self._sounds = sorted({name for row in range(len(feed)) for name in self._sounds_of(row)})
        self.sound_heads = nn.ModuleList(
            nn.Linear(model.width, len(self._sounds)) for _ in model.heads
        )
        self._teacher, self._distillation = teacher, build(Distillation, fit.distillation)
        self.student_heads = nn.ModuleList(
            StudentHeads(backbone.channels, teacher, self._distillation)
            for backbone, _ in model.members()
            if teacher and isinstance(backbone, PlaneNet)
        )

    def new_optimizer(self) -> torch.optim.Optimizer:
        learning = [each for each in self.parameters() if each.requires_grad]
        if self.fit.optimizer == "muon":
            return Muon(learning, self.fit.weight_decay, self.fit.bfloat16 and cpu_has_bfloat16())
        return torch.optim.AdamW(learning, weight_decay=self.fit.weight_decay)

    def learning_rate(self, progress: float) -> float:
        """One cycle: up from a 25th, then down to nothing."""
        if progress < WARM_UP:
            return self.fit.learning_rate * (0.52 - 0.48 * math.cos(math.pi * progress / WARM_UP))
        descent = (progress - WARM_UP) / (1 - WARM_UP)
        return self.fit.learning_rate * (1 + math.cos(math.pi * descent)) / 2

    def epoch_rows(self, rng: np.random.Generator) -> Integers:
        count = max(len(self.feed), self.fit.least_windows)
        pools = list(self.rows_of.values()) if self.fit.balance else [np.arange(len(self.feed))]
        drawn = [np.resize(rng.permutation(pool), math.ceil(count / len(pools))) for pool in pools]
        return rng.permutation(np.concatenate(drawn))

    def batch(self, rng: np.random.Generator, rows: Sequence[int]) -> Batch:
        inputs = self.feed.varied(rng, rows)
        activities = [self.feed.data.clips[row].activity for row in rows]
        if mixed := np.flatnonzero(
            rng.random(len(rows)) < self._augmentation.shuffle_and_mix
        ).tolist():
            partners = [rng.choice(self.rows_of[activities[each]]) for each in mixed]
            for each, partner in zip(mixed, self.feed.varied(rng, partners), strict=True):
                inputs[each] = shuffle_and_mix(rng, inputs[each], partner)
        share = self._augmentation.repeated
        repeated = np.flatnonzero(rng.random(len(rows)) < share).tolist() if share else []
        for each in repeated:
            inputs[each] = repeat_a_piece(rng, inputs[each])
        targets, smoothing = (
            _shares([[each] for each in activities], self.labels),
            self.fit.label_smoothing,
        )
        labelled = targets.sum(dim=1, keepdim=True)
        evenness = labelled * smoothing + (1 - labelled) * UNLABELLED_WEIGHT
        targets = targets * (1 - smoothing) + evenness / len(self.labels)
        sounds = _shares([self._sounds_of(row) for row in rows], self._sounds)
        tags = [self.feed.data.clips[row].tags for row in rows]
        tagged = torch.tensor([[float(bool(each))] for each in tags])
        marks = _marks([each.split(SOUND_JOINER) for each in tags], self.model.tags)
        if not self._teacher:
            return torch.from_numpy(inputs), targets, sounds, tagged, marks
        heard, windows, steps, scores = self._teacher.take(rows)
        for target in (heard, windows, steps, scores):
            target[repeated] = 0  # the teacher heard the whole window
        share = self._distillation.score_share
        targets = targets * (1 - share * heard) + share * scores * targets.sum(1, keepdim=True)
        return torch.from_numpy(inputs), targets, sounds, tagged, marks, heard, windows, steps

    def forward(self, *batch: Tensor) -> Tensor:
        """Each member has its own loss and its own blend, so that they make different errors."""
        losses = []
        narrow = self.fit.bfloat16 and batch[0].is_cpu and cpu_has_bfloat16()
        for number in range(len(self.model.heads)):
            blend = batch
            if self.fit.mixup:
                share = float(torch.distributions.Beta(self.fit.mixup, self.fit.mixup).sample())
                blend = tuple(each.lerp(each.roll(number + 1, 0), share) for each in batch)
            with torch.autocast("cpu", torch.bfloat16, enabled=narrow):
                losses.append(self._member_loss(number, blend))
        return torch.stack(losses).mean()

    def _member_loss(self, number: int, batch: Batch) -> Tensor:
        inputs, activities, sounds, tagged, tags, *taught = batch
        backbone, head = self.model.members()[number]
        loss = inputs.new_zeros(())
        if taught and isinstance(backbone, PlaneNet):
            frames = backbone.frames(inputs)
            summary = backbone.pool(frames)
            loss = loss + self.student_heads[number](frames, summary, *taught)
        else:
            summary = backbone.summarise(inputs)
        if self.model.tags:
            errors = nn.functional.binary_cross_entropy_with_logits(
                self.model.tag_heads[number](summary), tags / tagged.clip(1e-6), reduction="none"
            )
            loss = loss + self.fit.tag_weight * (errors * tagged).mean()
        embedding = backbone.dense(summary)
        sound_loss = nn.functional.cross_entropy(self.sound_heads[number](embedding), sounds)
        loss = loss + self.fit.sound_weight * sound_loss
        return loss + nn.functional.cross_entropy(head(embedding), activities)

    def conclude(self) -> None:
        offsets = [self.fit.offsets.get(label, 0.0) for label in self.labels]
        for _, head in self.model.members():
            head.weight.data /= self.fit.temperature
            head.bias.data = head.bias / self.fit.temperature + head.bias.new_tensor(offsets)
        self.model.rehearsal_set = self.summaries()

    @torch.no_grad()
    def summaries(self) -> Tensor:
        """Of some windows of each label: (members, windows, size)."""
        rng, summaries = np.random.default_rng(0), []
        device = next(self.model.parameters()).device
        for rows in self.rows_of.values():
            chosen = np.resize(rng.permutation(rows), REHEARSED_A_LABEL).tolist()
            inputs = torch.from_numpy(self.feed(chosen)[:: self.feed.views]).to(device)
            summaries.append(torch.stack(self.model.summarise(inputs)))
        return torch.cat(summaries, dim=1).cpu()

    def _sounds_of(self, row: int) -> list[str]:
        clip = self.feed.data.clips[row]
        return [name for name in (clip.sound or clip.activity).split(SOUND_JOINER) if name]


def _shares(names_by_row: Sequence[list[str]], names: list[str]) -> Tensor:
    """For each row, an equal share on its own names; zeros where it has none."""
    marks = _marks(names_by_row, names)
    return marks / marks.sum(dim=1, keepdim=True).clip(1)


def _marks(names_by_row: Sequence[list[str]], names: list[str]) -> Tensor:
    marks = [[name in row for name in names] for row in names_by_row]
    return torch.from_numpy(np.array(marks, np.float32))
