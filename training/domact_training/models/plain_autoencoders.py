"""The stacked, convolutional and LSTM autoencoders that Lin et al. compare with."""

import math
from dataclasses import dataclass, field
from itertools import pairwise

import torch
from torch import Tensor, nn

from domact_training.models.autoencoder import Autoencoder, AutoencoderConfig
from domact_training.models.ccan import deconvolutions
from domact_training.recipes import WIDTH

EMBEDDING = 9  # as the CCAN's


@dataclass(frozen=True)
class StackedConfig(AutoencoderConfig):
    hidden: tuple[int, ...] = field(default=(1000, 1000, 1000), metadata=WIDTH)
    masked: float = 0.2


class Stacked(Autoencoder):
    """Gehring et al.'s denoising bottleneck, trained end to end and not layer by layer."""

    def __init__(self, config: StackedConfig, shape: tuple[int, ...]) -> None:
        super().__init__(config, shape, EMBEDDING)
        sizes = [math.prod(self.shape), *config.hidden, EMBEDDING]
        self.encoder = nn.Sequential(nn.Flatten(), nn.Dropout(config.masked), *_dense(sizes))
        self.decoder = nn.Sequential(*_dense(sizes[::-1]), nn.Unflatten(1, self.shape))

    def encode(self, image: Tensor) -> Tensor:
        code: Tensor = self.encoder(image)
        return code

    def reconstruct(self, code: Tensor) -> Tensor:
        image: Tensor = self.decoder(code)
        return image


def _dense(sizes: list[int]) -> list[nn.Module]:
    layers = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU())]
    return [*layers[:-1]]


@dataclass(frozen=True)
class ConvolutionalConfig(AutoencoderConfig):
    convolutions: tuple[int, ...] = field(default=(32, 64, 128), metadata=WIDTH)


class Convolutional(Autoencoder):
    """Guo et al.'s encoder, with the CCAN's decoder."""

    def __init__(self, config: ConvolutionalConfig, shape: tuple[int, ...]) -> None:
        super().__init__(config, shape, EMBEDDING)
        widths = pairwise([self.shape[0], *config.convolutions])
        layers: list[nn.Module] = []
        for pair, kernel, padding in zip(widths, (5, 5, 3), (2, 2, 0), strict=True):
            layers += [nn.Conv2d(*pair, kernel, 2, padding), nn.ReLU()]
        size = nn.Sequential(*layers)(torch.zeros(self.shape)).numel()
        self.encoder = nn.Sequential(*layers, nn.Flatten(), nn.Linear(size, EMBEDDING))
        self.decoder = deconvolutions(EMBEDDING, config.convolutions[::-1], self.shape)

    def encode(self, image: Tensor) -> Tensor:
        code: Tensor = self.encoder(image)
        return code

    def reconstruct(self, code: Tensor) -> Tensor:
        image: Tensor = self.decoder(code)
        return image[..., : self.shape[1], : self.shape[2]]


@dataclass(frozen=True)
class RecurrentConfig(AutoencoderConfig):
    hidden: int = field(default=216, metadata=WIDTH)
    noise: float = 0.25


class Recurrent(Autoencoder):
    """Marchi et al.'s denoising bidirectional LSTM. Theirs has no code for a whole clip, so ours
    averages the states over time into one, and decodes every step from that.
    """

    def __init__(self, config: RecurrentConfig, shape: tuple[int, ...]) -> None:
        super().__init__(config, shape, EMBEDDING)
        self.noise, rows = config.noise, math.prod(self.shape[:2])
        self.encoder = nn.LSTM(rows, config.hidden, batch_first=True, bidirectional=True)
        self.to_code = nn.Linear(2 * config.hidden, EMBEDDING)
        self.decoder = nn.LSTM(EMBEDDING, config.hidden, batch_first=True, bidirectional=True)
        self.to_rows = nn.Linear(2 * config.hidden, rows)

    def encode(self, image: Tensor) -> Tensor:
        steps = image.flatten(1, 2).transpose(1, 2)
        if self.training:
            steps = steps + self.noise * torch.randn_like(steps)
        code: Tensor = self.to_code(self.encoder(steps)[0].mean(dim=1))
        return code

    def reconstruct(self, code: Tensor) -> Tensor:
        steps: Tensor = self.to_rows(self.decoder(code[:, None].expand(-1, self.shape[2], -1))[0])
        return steps.transpose(1, 2).reshape(-1, *self.shape)
