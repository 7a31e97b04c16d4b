"""The capsule baseline of Lin et al., after Kosiorek et al.'s stacked capsule autoencoder.

It keeps their two stages: parts with a pose and a presence, drawn from learned templates, and
objects that attend to the parts and predict them. It is simpler in having one attention layer, and
one squared error in place of their two mixture likelihoods and sparsity terms.
"""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from domact_training.models.autoencoder import Autoencoder, AutoencoderConfig
from domact_training.recipes import WIDTH

POSE = 6  # an affine map
PART = POSE + 1  # and a presence
TEMPLATE_SIDE = 11


@dataclass(frozen=True)
class StackedCapsulesConfig(AutoencoderConfig):
    convolutions: int = field(default=128, metadata=WIDTH)
    parts: int = field(default=24, metadata=WIDTH)
    attention: int = field(default=128, metadata=WIDTH)
    objects: int = 9
    object_dimensions: int = 16


class StackedCapsules(Autoencoder):
    """The code is (batch, objects, 1 + dimensions), and the objects' presences are clustered."""

    def __init__(self, config: StackedCapsulesConfig, shape: tuple[int, ...]) -> None:
        super().__init__(config, shape, config.objects)
        self.parts, channels = config.parts, self.shape[0]
        layers: list[nn.Module] = []
        for stride in (2, 2, 1, 1):
            layers += [nn.Conv2d(channels, config.convolutions, 3, stride, 1), nn.ReLU()]
            channels = config.convolutions
        self.part_maps = nn.Sequential(*layers, nn.Conv2d(channels, config.parts * (PART + 1), 1))
        self.part_tokens = nn.Parameter(torch.randn(config.parts, PART, config.attention) / 2)
        self.queries = nn.Parameter(torch.randn(config.objects, config.attention))
        self.attention = nn.MultiheadAttention(config.attention, 1, batch_first=True)
        self.to_object = nn.Linear(config.attention, 1 + config.object_dimensions)
        votes = config.objects, 1 + config.object_dimensions, config.parts * PART
        self.votes = nn.Parameter(torch.randn(votes) / 10)
        side = TEMPLATE_SIDE
        self.templates = nn.Parameter(torch.randn(config.parts, self.shape[0], side, side) / 4)

    def encode(self, image: Tensor) -> Tensor:
        maps = self.part_maps(image).reshape(len(image), self.parts, PART + 1, -1)
        parts = (maps[:, :, 1:] * maps[:, :, :1].softmax(dim=-1)).sum(dim=-1)
        tokens = torch.einsum("bpi,pia->bpa", parts, self.part_tokens)
        queries = self.queries.expand(len(image), -1, -1)
        objects: Tensor = self.to_object(self.attention(queries, tokens, tokens)[0])
        return objects

    def embed(self, code: Tensor) -> Tensor:
        return code[..., 0].sigmoid()

    def reconstruct(self, code: Tensor) -> Tensor:
        features = nn.functional.pad(code[..., 1:].tanh(), (1, 0), value=1)
        parts = torch.einsum("boi,oip->bp", features * code[..., :1].sigmoid(), self.votes)
        poses, presences = torch.split(parts.reshape(-1, PART), POSE, dim=1)
        maps = torch.eye(2, 3, device=code.device) + poses.tanh().reshape(-1, 2, 3) / 4
        grid = nn.functional.affine_grid(maps, [len(maps), *self.shape], align_corners=False)
        templates = self.templates.repeat(len(code), 1, 1, 1)
        drawn = nn.functional.grid_sample(templates, grid, align_corners=False)
        return (drawn * presences[..., None, None]).reshape(len(code), -1, *self.shape).sum(dim=1)
