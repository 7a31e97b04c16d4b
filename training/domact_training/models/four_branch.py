"""The classifier of Ezra et al.: a ResNet and an LSTM on each of S1 and S2."""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from domact_edge.features.planes import FIRST_ORDER_PLANES, Planes
from domact_training.models.backbone import Backbone
from domact_training.models.precision import full_precision
from domact_training.recipes import WIDTH


@dataclass(frozen=True)
class FourBranchConfig:
    two_dimensional: bool = False
    """The paper's `2d` opens with 7x7; `1d` opens across the whole feature axis, then 1x3."""
    max_pool: bool = False
    """Follow the opening with 3x3 max pooling of stride 2, as ResNet does."""
    widths: tuple[int, ...] = field(default=(64, 128, 256, 512), metadata=WIDTH)
    blocks: tuple[int, ...] = (3, 4, 6, 3)
    lstm: int = field(default=128, metadata=WIDTH)
    dense: tuple[int, ...] = field(default=(512, 128), metadata=WIDTH)
    dropout: float = 0.3


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, height: int, stride: int) -> None:
        super().__init__()
        kernel, padding = (height, 3), (height // 2, 1)
        self.body = nn.Sequential(
            nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
            nn.Conv2d(outputs, outputs, kernel, 1, padding, bias=False),
            nn.BatchNorm2d(outputs),
        )
        self.shortcut: nn.Module = nn.Identity()
        if stride > 1 or inputs != outputs:
            self.shortcut = nn.Sequential(
                nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)
            )

    def forward(self, image: Tensor) -> Tensor:
        return torch.relu(self.body(image) + self.shortcut(image))


class ResNetBranch(nn.Module):
    def __init__(self, rows: int, config: FourBranchConfig) -> None:
        super().__init__()
        width = config.widths[0]
        opening = (
            nn.Conv2d(1, width, 7, 2, 3, bias=False)
            if config.two_dimensional
            else nn.Conv2d(1, width, (rows, 1), bias=False)
        )
        layers: list[nn.Module] = [opening, nn.BatchNorm2d(width), nn.ReLU()]
        if config.max_pool:
            layers.append(nn.MaxPool2d(3, 2, 1))
        height = 3 if config.two_dimensional else 1
        for stage, (outputs, count) in enumerate(zip(config.widths, config.blocks, strict=True)):
            for block in range(count):
                stride = 2 if stage and not block else 1
                layers.append(ResidualBlock(width, outputs, height, stride))
                width = outputs
        self.layers = nn.Sequential(*layers)

    def forward(self, matrix: Tensor) -> Tensor:
        image: Tensor = self.layers(matrix[:, None])
        return image.mean(dim=(2, 3))


class LstmBranch(nn.Module):
    def __init__(self, rows: int, config: FourBranchConfig) -> None:
        super().__init__()
        self.lstm = nn.LSTM(rows, config.lstm, batch_first=True)

    def forward(self, matrix: Tensor) -> Tensor:
        with full_precision(matrix.device):  # not every backend has an LSTM in 16 bits
            states: Tensor = self.lstm(matrix.transpose(1, 2))[0]
        return states.mean(dim=1)


class FourBranch(Backbone):
    """(batch, planes, bands, frames) to an embedding."""

    def __init__(self, config: FourBranchConfig, planes: Planes) -> None:
        super().__init__()
        self.parents = planes.parents
        rows = FIRST_ORDER_PLANES * planes.bands, sum(planes.parents)
        self.resnets = nn.ModuleList(ResNetBranch(count, config) for count in rows)
        self.lstms = nn.ModuleList(LstmBranch(count, config) for count in rows)
        self.width = 2 * (config.widths[-1] + config.lstm)
        dense: list[nn.Module] = []
        for outputs in config.dense:
            dense += [nn.Dropout(config.dropout), nn.Linear(self.width, outputs), nn.ReLU()]
            self.width = outputs
        self.dense = nn.Sequential(*dense)

    def summarise(self, planes: Tensor) -> Tensor:
        s1 = planes[:, :FIRST_ORDER_PLANES].flatten(1, 2)
        paths = enumerate(self.parents, FIRST_ORDER_PLANES)
        s2 = torch.cat([planes[:, plane, :parents] for plane, parents in paths], dim=1)
        branches = zip([*self.resnets, *self.lstms], [s1, s2, s1, s2], strict=True)
        return torch.cat([net(each) for net, each in branches], dim=1)
