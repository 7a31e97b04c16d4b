"""The convolutional capsule autoencoder network of Lin et al."""

import math
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from domact_training.models.autoencoder import Autoencoder, AutoencoderConfig
from domact_training.recipes import WIDTH

# The ONNX exporter drops anything smaller as a no-op, and the root of 0 then gives NaN.
EPSILON = 1e-6
STRIDES = (1, 2, 1, 2, 1)
DECODER_SHRINK = 8  # three deconvolutions, each doubling


@dataclass(frozen=True)
class CcanConfig(AutoencoderConfig):
    convolutions: tuple[int, ...] = field(default=(64, 64, 64, 128, 128), metadata=WIDTH)
    primary_types: int = field(default=16, metadata=WIDTH)
    primary_dimensions: int = 9
    class_capsules: int = 9
    class_dimensions: int = 16
    routing_iterations: int = 3
    deconvolutions: tuple[int, ...] = field(default=(128, 64, 32), metadata=WIDTH)
    spherical: bool = False
    """Centre the capsules' lengths and scale them to a length of 1. The paper takes them raw."""


def squash(vectors: Tensor) -> Tensor:
    """Sabour's |s|^2 / (1 + |s|^2) * s / |s|, without dividing by |s|."""
    squared = (vectors * vectors).sum(dim=-1, keepdim=True)
    return vectors * torch.sqrt(squared + EPSILON) / (1 + squared)


def route(predictions: Tensor, iterations: int) -> Tensor:
    """Dynamic routing: (batch, outputs, inputs, dimensions) to (batch, outputs, dimensions)."""
    capsules = squash(predictions.sum(dim=2) / predictions.shape[1])  # equal couplings at first
    agreement: Tensor | float = 0.0
    for _ in range(iterations - 1):
        agreement = agreement + (predictions @ capsules[..., None])[..., 0].transpose(1, 2)
        coupling = torch.softmax(agreement, dim=-1).transpose(1, 2)
        capsules = squash((coupling[:, :, None] @ predictions)[:, :, 0])
    return capsules


class Ccan(Autoencoder):
    def __init__(self, config: CcanConfig, shape: tuple[int, ...]) -> None:
        super().__init__(config, shape, config.class_capsules)
        self.config, shape = config, self.shape
        layers: list[nn.Module] = []
        channels = shape[0]
        for outputs, stride in zip(config.convolutions, STRIDES, strict=True):
            convolution = nn.Conv2d(channels, outputs, 3, stride, 1, bias=False)
            layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]
            channels = outputs
        primary = nn.Conv2d(channels, config.primary_types * config.primary_dimensions, 2)
        self.encoder = nn.Sequential(*layers, primary)
        inputs = config.primary_types * math.prod(math.ceil(side / 4) - 1 for side in shape[1:])
        size = inputs, config.primary_dimensions, config.class_capsules * config.class_dimensions
        self.votes = nn.Parameter(torch.randn(size) * 2 / math.sqrt(inputs))
        self.decoder = deconvolutions(size[2], config.deconvolutions, shape)

    def encode(self, image: Tensor) -> Tensor:
        """The class capsules: (batch, capsules, dimensions)."""
        config, batch = self.config, image.shape[0]
        grid = self.encoder(image).permute(0, 2, 3, 1)
        primary = squash(grid.reshape(batch, -1, config.primary_dimensions))
        votes = primary.transpose(0, 1) @ self.votes
        predictions = votes.reshape(-1, batch, config.class_capsules, config.class_dimensions)
        return route(predictions.permute(1, 2, 0, 3).contiguous(), config.routing_iterations)

    def reconstruct(self, code: Tensor) -> Tensor:
        image: Tensor = self.decoder(code.flatten(1))
        return image[..., : self.shape[1], : self.shape[2]]

    def embed(self, code: Tensor) -> Tensor:
        embedding = lengths(code)
        if not self.config.spherical:
            return embedding
        centred = embedding - embedding.mean(dim=-1, keepdim=True)
        return centred / lengths(centred)[..., None]


def lengths(capsules: Tensor) -> Tensor:
    return torch.sqrt((capsules * capsules).sum(dim=-1) + EPSILON)


def deconvolutions(inputs: int, widths: tuple[int, ...], shape: tuple[int, ...]) -> nn.Module:
    """From a code, by a 3x3 grid, to 28x28 at the paper's size: 3, 7, 14, 28."""
    grid = [math.ceil((side - 4) / DECODER_SHRINK) for side in shape[1:]]
    channels = widths[0]
    layers: list[nn.Module] = [
        nn.Linear(inputs, channels * math.prod(grid)),
        nn.ReLU(),
        nn.Unflatten(1, (channels, *grid)),
    ]
    for outputs, padding in zip(widths, (0, 1, 1), strict=True):
        layers += [nn.ConvTranspose2d(channels, outputs, 3, 2, padding, padding), nn.ReLU()]
        channels = outputs
    return nn.Sequential(*layers, nn.Conv2d(channels, shape[0], 3, padding=1))
