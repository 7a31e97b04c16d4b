"""What the CCAN shares with its baselines: a standardised input, and the clustering layer.

Equation numbers are those of Lin et al.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from domact_edge.features.cepstra import CHANNELS


@dataclass(frozen=True)
class AutoencoderConfig:
    channels: tuple[str, ...] = ("in_time",)
    """Which channels of the cepstral image it reads and reconstructs."""
    clusters: int = 9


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


class Autoencoder(nn.Module):
    mean: Tensor
    deviation: Tensor
    scale: Tensor

    def __init__(self, config: AutoencoderConfig, shape: tuple[int, ...], embedding: int) -> None:
        """`shape` is that of one cepstral image: (channels, coefficients, steps)."""
        super().__init__()
        self.channels = [CHANNELS.index(name) for name in config.channels]
        self.shape = len(self.channels), *shape[1:]
        self.register_buffer("mean", torch.zeros(*self.shape[:2], 1))
        self.register_buffer("deviation", torch.ones(self.shape[0], 1, 1))
        self.register_buffer("scale", torch.ones(()))
        self.centres = nn.Parameter(torch.zeros(config.clusters, embedding))

    def encode(self, image: Tensor) -> Tensor:
        """The code of standardised images."""
        raise NotImplementedError

    def reconstruct(self, code: Tensor) -> Tensor:
        raise NotImplementedError

    def embed(self, code: Tensor) -> Tensor:
        """What is clustered."""
        return code

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Soft cluster assignments and the embedding."""
        embedding = self.embed(self.encode(self.standardise(image)))
        return self.assign(embedding), embedding

    def assign(self, embedding: Tensor) -> Tensor:
        return soft_assignments(embedding * self.scale, self.centres * self.scale)

    def fit_standardisation(self, images: Tensor) -> None:
        """One scale for all coefficients, or the noisy high ones would swamp the loss."""
        read = images[:, self.channels]
        self.mean.copy_(read.mean(dim=(0, 3))[..., None])
        self.deviation.copy_((read - self.mean).std(dim=(0, 2, 3))[:, None, None] + 1e-3)

    def standardise(self, image: Tensor) -> Tensor:
        return (image[:, self.channels] - self.mean) / self.deviation
