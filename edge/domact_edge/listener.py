"""What one window means. `run`, `classify`, `teach`, `discover` and `bench` all go through here."""

from dataclasses import dataclass, replace
from typing import Any

from domact_edge.audio.profiles import ArrayProfile
from domact_edge.audio.sources import Heard
from domact_edge.features.signature import Compass
from domact_edge.home.home import Home
from domact_edge.models.analyser import Analysis
from domact_edge.models.traces import Example, Trace


@dataclass(frozen=True)
class Answer:
    """What the tracker needs of a window."""

    scores: dict[str, float]
    """By activity; they sum to 1."""
    cluster: int

    @property
    def activity(self) -> str:
        return max(self.scores, key=self.scores.__getitem__)


@dataclass(frozen=True)
class Reading(Answer):
    model_cluster: int
    cluster_name: str | None
    typical: bool
    """Of one of the home's own clusters."""
    direction_deg: int | None
    channels: list[int]
    """The microphones that worked."""
    example: Example
    trace: Trace


class Listener:
    def __init__(self, home: Home) -> None:
        self.home = home
        self._profile: ArrayProfile | None = None
        self._compass: Compass | None = None

    def read(self, heard: Heard) -> Reading | None:
        return self.interpret(self.home.analyser(heard.samples), heard.profile)

    def interpret(self, analysis: Analysis | None, profile: ArrayProfile | None) -> Reading | None:
        """In the order that the windows were heard."""
        if analysis is None:
            return None
        home, example, trace = self.home, analysis.example, analysis.trace
        scores = home.taught.scores(trace)
        aligned = home.taught.places.align(example.signature)
        trace = replace(trace, signature=aligned)
        own, typical = home.clusters.assign(trace) or (None, False)
        if profile != self._profile:
            self._profile, positions = profile, profile and profile.positions_mm
            self._compass = Compass(positions) if positions and len(positions) > 1 else None
        return Reading(
            scores=scores,
            cluster=own.id if own else analysis.model_cluster,
            model_cluster=analysis.model_cluster,
            cluster_name=own.name if own else None,
            typical=typical,
            direction_deg=self._compass(example.signature) if self._compass else None,
            channels=analysis.channels,
            example=Example(example.features, aligned),
            trace=trace,
        )

    def window_message(self, reading: Reading | None, time: str) -> dict[str, Any]:
        scores = reading.scores if reading else {}
        return {
            "time": time,
            "activity": reading and reading.activity,
            "confidence": reading and round(scores[reading.activity], 4),
            "scores": {name: round(score, 4) for name, score in scores.items()},
            "model_cluster": reading and reading.model_cluster,
            "cluster": reading and reading.cluster,
            "cluster_name": reading and reading.cluster_name,
            "level_dbfs": reading and round(reading.example.features.level_dbfs, 1),
            "direction_deg": reading and reading.direction_deg,
            "array_moved": self.home.taught.places.moved,
        }
