"""The baseline CNN of DCASE 2018 Task 5. It reads one channel's log-mel spectrogram."""

from dataclasses import dataclass, field

from torch import Tensor, nn

from domact_training.data.feature_kinds import LogMelKind
from domact_training.models.backbone import Backbone
from domact_training.recipes import WIDTH


@dataclass(frozen=True)
class DcaseBaselineConfig:
    filters: tuple[int, ...] = field(default=(32, 64), metadata=WIDTH)
    dense: int = field(default=64, metadata=WIDTH)
    dropout: float = 0.2


class DcaseBaseline(Backbone):
    """(batch, bands, frames) to an embedding."""

    def __init__(self, config: DcaseBaselineConfig, _planes: object) -> None:
        super().__init__()
        bands, (first, second) = LogMelKind().config.mel_bands, config.filters
        self.convolutions = nn.Sequential(
            nn.BatchNorm1d(bands, affine=False),  # stands in for standardising the features
            nn.Conv1d(bands, first, 5),
            nn.BatchNorm1d(first),
            nn.ReLU(),
            nn.MaxPool1d(5),
            nn.Dropout(config.dropout),
            nn.Conv1d(first, second, 3),
            nn.BatchNorm1d(second),
            nn.ReLU(),
        )
        self.width = config.dense
        self.dense = nn.Sequential(
            nn.Dropout(config.dropout),
            nn.Linear(second, config.dense),
            nn.ReLU(),
            nn.Dropout(config.dropout),
        )

    def summarise(self, features: Tensor) -> Tensor:
        frames: Tensor = self.convolutions(features)
        return frames.amax(dim=2)
