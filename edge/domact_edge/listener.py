"""What one window means. `run`, `classify` and `bench` all go through here."""

from dataclasses import dataclass
from typing import Any

from domact_edge.audio.channels import working_channels
from domact_edge.audio.sources import Heard
from domact_edge.models.analyser import Analyser


@dataclass(frozen=True)
class Reading:
    scores: dict[str, float]
    """By activity; they sum to 1."""
    model_cluster: int
    cluster: int
    level_dbfs: float
    channels: list[int]
    """The microphones that worked."""

    @property
    def activity(self) -> str:
        return max(self.scores, key=self.scores.__getitem__)


class Listener:
    def __init__(self, analyser: Analyser) -> None:
        self.analyser = analyser

    def read(self, heard: Heard) -> Reading | None:
        """None when no microphone gives a signal, which says nothing about the room."""
        channels = working_channels(heard.samples)
        if not channels:
            return None
        whole = len(channels) == len(heard.samples)
        analysis = self.analyser(heard.samples if whole else heard.samples[channels])
        cluster = analysis.cluster
        return Reading(analysis.scores, cluster, cluster, analysis.level_dbfs, channels)


def window_message(reading: Reading | None, time: str) -> dict[str, Any]:
    return {
        "time": time,
        "activity": reading and reading.activity,
        "confidence": reading and round(reading.scores[reading.activity], 4),
        "scores": {name: round(score, 4) for name, score in reading.scores.items()}
        if reading
        else {},
        "model_cluster": reading and reading.model_cluster,
        "cluster": reading and reading.cluster,
        "cluster_name": None,
        "level_dbfs": reading and round(reading.level_dbfs, 1),
        "direction_deg": None,
    }
