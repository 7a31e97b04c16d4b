"""A small CNN over all the planes at once, so that a band's S1 and S2 meet in the first layer."""

import math
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from domact_edge.features.planes import Planes
from domact_training.models.backbone import Backbone
from domact_training.recipes import WIDTH


@dataclass(frozen=True)
class PlaneNetConfig:
    widths: tuple[int, ...] = field(default=(32, 48, 96), metadata=WIDTH)
    """Each stage halves both axes."""
    depths: tuple[int, ...] = (1, 2, 2)
    spectrum: int = field(default=192, metadata=WIDTH)
    """The width of the layer that spans all frequencies."""
    context_layers: int = 0
    """Further layers of that width, which each span three seconds."""
    embedding: int = 128
    dropout: float = 0.2


def _layer(
    inputs: int, outputs: int, kernel: tuple[int, int], stride: int, pad: int | tuple[int, int]
) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, pad, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class PlaneNet(Backbone):
    """(batch, planes, bands, frames) to an embedding."""

    def __init__(self, config: PlaneNetConfig, planes: Planes) -> None:
        super().__init__()
        layers = []
        channels, bands = planes.count, planes.bands
        for width, depth in zip(config.widths, config.depths, strict=True):
            layers.append(_layer(channels, width, (3, 3), 2, 1))
            layers += [_layer(width, width, (3, 3), 1, 1) for _ in range(depth - 1)]
            channels, bands = width, math.ceil(bands / 2)
        layers.append(_layer(channels, config.spectrum, (bands, 1), 1, 0))
        for _ in range(config.context_layers):
            layers.append(_layer(config.spectrum, config.spectrum, (1, 3), 1, (0, 1)))
        self.convolutions = nn.Sequential(*layers)
        self.channels, self.width = config.spectrum, config.embedding
        self.dense = nn.Sequential(
            nn.Dropout(config.dropout),
            nn.Linear(2 * config.spectrum, config.embedding, bias=False),
            nn.BatchNorm1d(config.embedding),
            nn.ReLU(),
        )

    def summarise(self, planes: Tensor) -> Tensor:
        return self.pool(self.frames(planes))

    def frames(self, planes: Tensor) -> Tensor:
        """Return (batch, channels, frames). With three stages there is one frame a second."""
        frames: Tensor = self.convolutions(planes)[:, :, 0]
        return frames

    @staticmethod
    def pool(frames: Tensor) -> Tensor:
        """Return the summary of the frames, which is twice as wide."""
        # The mean hears what goes on all the time, and the maximum what happened once.
        return torch.cat([frames.mean(dim=2), frames.amax(dim=2)], dim=1)
