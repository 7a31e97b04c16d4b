"""The convolutional capsule autoencoder network of Lin et al. Equation numbers are theirs."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from domact_edge.features.cepstra import CHANNELS

# The ONNX exporter drops anything smaller as a no-op, and the root of 0 then gives NaN.
EPSILON = 1e-6
STRIDES = (1, 2, 1, 2, 1)
DECODER_SHRINK = 8  # three deconvolutions, each doubling


@dataclass(frozen=True)
class CcanConfig:
    channels: tuple[str, ...] = ("in_time",)
    """Which channels of the cepstral image it reads and reconstructs."""
    convolutions: tuple[int, ...] = (64, 64, 64, 128, 128)
    primary_types: int = 16
    primary_dimensions: int = 9
    class_capsules: int = 9
    class_dimensions: int = 16
    routing_iterations: int = 3
    deconvolutions: tuple[int, ...] = (128, 64, 32)
    clusters: int = 9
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


def soft_assignments(embeddings: Tensor, centres: Tensor) -> Tensor:
    """Eq. 7: Student's t kernel, normalised over clusters."""
    kernel = 1 / (1 + ((embeddings[:, None] - centres) ** 2).sum(dim=-1))
    assignments: Tensor = kernel / kernel.sum(dim=1, keepdim=True)
    return assignments


def target_distribution(assignments: Tensor) -> Tensor:
    """Eq. 9, over the whole set: sharpen, and discount large clusters."""
    weights = assignments**2 / assignments.sum(dim=0)
    return weights / weights.sum(dim=1, keepdim=True)


def clustering_loss(target: Tensor, assignments: Tensor) -> Tensor:
    """Eq. 8, KL(P || Q), as a mean over the batch."""
    return nn.functional.kl_div(assignments.log(), target, reduction="batchmean")


class Ccan(nn.Module):
    mean: Tensor
    deviation: Tensor
    scale: Tensor

    def __init__(self, config: CcanConfig, shape: tuple[int, ...]) -> None:
        """`shape` is that of one input: (channels, coefficients, steps)."""
        super().__init__()
        self.channels = [CHANNELS.index(name) for name in config.channels]
        shape = len(self.channels), *shape[1:]
        self.config, self.shape = config, shape
        self.register_buffer("mean", torch.zeros(*shape[:2], 1))
        self.register_buffer("deviation", torch.ones(shape[0], 1, 1))
        self.register_buffer("scale", torch.ones(()))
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
        self.decoder = _decoder(config, shape)
        self.centres = nn.Parameter(torch.zeros(config.clusters, config.class_capsules))

    def fit_standardisation(self, images: Tensor) -> None:
        """One scale for all coefficients, or the noisy high ones would swamp the loss."""
        read = images[:, self.channels]
        self.mean.copy_(read.mean(dim=(0, 3))[..., None])
        self.deviation.copy_((read - self.mean).std(dim=(0, 2, 3))[:, None, None] + 1e-3)

    def standardise(self, image: Tensor) -> Tensor:
        return (image[:, self.channels] - self.mean) / self.deviation

    def capsules(self, image: Tensor) -> Tensor:
        """The class capsules of standardised images: (batch, capsules, dimensions)."""
        config, batch = self.config, image.shape[0]
        grid = self.encoder(image).permute(0, 2, 3, 1)
        primary = squash(grid.reshape(batch, -1, config.primary_dimensions))
        votes = primary.transpose(0, 1) @ self.votes
        predictions = votes.reshape(-1, batch, config.class_capsules, config.class_dimensions)
        return route(predictions.permute(1, 2, 0, 3).contiguous(), config.routing_iterations)

    def reconstruct(self, capsules: Tensor) -> Tensor:
        image: Tensor = self.decoder(capsules.flatten(1))
        return image[..., : self.shape[1], : self.shape[2]]

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Soft cluster assignments and the embedding."""
        embedding = self.embed(self.capsules(self.standardise(image)))
        return self.assign(embedding), embedding

    def embed(self, capsules: Tensor) -> Tensor:
        embedding = lengths(capsules)
        if not self.config.spherical:
            return embedding
        centred = embedding - embedding.mean(dim=-1, keepdim=True)
        return centred / lengths(centred)[..., None]

    def assign(self, embedding: Tensor) -> Tensor:
        return soft_assignments(embedding * self.scale, self.centres * self.scale)


def lengths(capsules: Tensor) -> Tensor:
    return torch.sqrt((capsules * capsules).sum(dim=-1) + EPSILON)


def _decoder(config: CcanConfig, shape: tuple[int, ...]) -> nn.Module:
    """From a 3x3 grid to 28x28 at the paper's size: 3, 7, 14, 28."""
    grid = [math.ceil((side - 4) / DECODER_SHRINK) for side in shape[1:]]
    channels = config.deconvolutions[0]
    layers: list[nn.Module] = [
        nn.Linear(config.class_capsules * config.class_dimensions, channels * math.prod(grid)),
        nn.ReLU(),
        nn.Unflatten(1, (channels, *grid)),
    ]
    for outputs, padding in zip(config.deconvolutions, (0, 1, 1), strict=True):
        layers += [nn.ConvTranspose2d(channels, outputs, 3, 2, padding, padding), nn.ReLU()]
        channels = outputs
    return nn.Sequential(*layers, nn.Conv2d(channels, shape[0], 3, padding=1))
