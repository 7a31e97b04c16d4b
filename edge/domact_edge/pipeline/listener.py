"""Says what one window means. `run`, `classify`, `teach`, `discover` and `bench` all use it."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from domact_edge.adaptation.attribution import Cause, decided_by
from domact_edge.adaptation.clusters import Cluster
from domact_edge.adaptation.fitted import Adaptation
from domact_edge.adaptation.loudspeakers import Loudspeakers, Scores
from domact_edge.adaptation.places import Arrangement, ChannelOrder
from domact_edge.audio.profiles import ArrayProfile
from domact_edge.audio.sources import Heard
from domact_edge.core.activities import ABSENCE
from domact_edge.core.ndarrays import Doubles, Floats
from domact_edge.features.signature import Compass, Signature, rotate
from domact_edge.features.stored import WindowFeatures
from domact_edge.models.analyser import Analyser, Analysis
from domact_edge.models.outputs import ModelOutputs
from domact_edge.tracking.occupancy import CONVINCING_BELOW, is_clearly_someone
from domact_edge.tracking.tracker import Answer


@dataclass(frozen=True)
class Look(Answer):
    """The answer for some seconds of sound."""

    sounds: dict[str, float]
    """The network's score for each of its sounds."""


@dataclass(frozen=True)
class Reading(Look):
    """The answer for a whole window."""

    model_cluster: int
    own_cluster: Cluster | None
    typical: bool
    """Whether the window lies within the radius of one of the home's clusters."""
    direction_deg: int | None
    channels: list[int]
    """The microphones that worked."""
    features: WindowFeatures
    """With the channels in the order that the device gave."""
    outputs: ModelOutputs
    """With the channels in the order that they had in the lessons."""
    vote: int | None
    """The rotation of the channels that this window speaks for, if any."""
    decided_by: Cause
    """The last step that changed the answer."""


def adapt(
    adaptation: Adaptation, outputs: ModelOutputs, arrangement: Arrangement
) -> tuple[Doubles, Doubles | None, Doubles]:
    """Return the scores after the lessons, the place's evidence, and the scores after both."""
    scores, places = adaptation.correct(outputs), adaptation.places
    if not (places.known and outputs.signature.any()):
        return scores, None, scores
    evidence = places.evidence(outputs.signature, len(scores))
    return scores, evidence, arrangement.weigh(scores, evidence)


class Listener:
    """Holds what one stream believes, beside the models and the adaptation that it uses."""

    def __init__(self, analyser: Analyser, adaptation: Adaptation) -> None:
        self.analyser, self.adaptation = analyser, adaptation
        self.arrangement, self.channel_order = Arrangement(), ChannelOrder()
        self.loudspeakers = Loudspeakers()
        self._profile: ArrayProfile | None = None
        self._compass: Compass | None = None

    @property
    def array_moved(self) -> bool:
        return self.arrangement.moved and self.adaptation.places.known

    def read(self, heard: Heard) -> Reading | None:
        """Return a window's reading, or None if no microphone gave a signal."""
        return self.interpret(self.analyser(heard.samples), heard.profile)

    def interpret(self, analysis: Analysis | None, profile: ArrayProfile | None) -> Reading | None:
        """Apply the home to an analysis. Call it in the order that the windows were heard."""
        if analysis is None:
            return None
        if profile != self._profile:
            self._profile, positions = profile, profile and profile.positions_mm
            self._compass = Compass(positions) if positions and len(positions) > 1 else None
        adaptation, signature, vote = self.adaptation, analysis.features.signature, None
        outputs = adaptation.second_opinion(analysis.outputs)
        corrected, evidence, scores = adapt(adaptation, outputs, self.arrangement)
        if evidence is not None:
            self.arrangement.judge_move(corrected, evidence, adaptation.places.owners)
        # A profile has positions only if its order is fixed.
        if evidence is not None and self._compass is None:
            self.channel_order.votes[vote := adaptation.places.vote(corrected, evidence)] += 1
        if rotation := self.channel_order.rotation:
            outputs = replace(outputs, signature=rotate(signature, rotation))
        own, typical = adaptation.nearest_cluster(outputs)
        self.loudspeakers.learn(signature, self._by_label(analysis.outputs), analysis.sounds)
        named, sounds = self._place_voices(signature, scores, analysis.sounds)
        scores = np.array(list(named.values()))
        return Reading(
            scores=named,
            cluster=own.id if own else analysis.model_cluster,
            model_cluster=analysis.model_cluster,
            own_cluster=own,
            typical=typical,
            direction_deg=self._compass(signature) if self._compass else None,
            channels=analysis.channels,
            features=analysis.features,
            outputs=outputs,
            vote=vote,
            decided_by=decided_by(analysis.outputs.scores, outputs.scores, corrected, scores),
            sounds=sounds,
            taught=int(scores.argmax()) in adaptation.taught,
            someone=self._is_clearly_someone(analysis.outputs, outputs),
        )

    def look(self, samples: Floats, is_empty: bool = False) -> Look | None:
        """Return the answer for less than a window. It leaves the stream's beliefs as they are.

        The sound model is asked only before a room that `is_empty` would become occupied.
        """
        if (early := self.analyser.early(samples)) is None:
            return None
        outputs, sound_model = early.outputs, self.analyser.sound_model
        if sound_model and is_empty and is_clearly_someone(self._by_label(outputs)):
            outputs = replace(outputs, sound_classes=sound_model(samples[early.channels[0]]))
        outputs = self.adaptation.second_opinion(outputs)
        scores = adapt(self.adaptation, outputs, copy(self.arrangement))[-1]
        named, sounds = self._place_voices(outputs.signature, scores, early.sounds)
        return Look(named, None, sounds, someone=self._is_clearly_someone(early.outputs, outputs))

    def _place_voices(
        self, signature: Signature, scores: Doubles, sounds: Scores
    ) -> tuple[Scores, Scores]:
        """Weigh the activities and sounds by the loudspeakers' places. A lesson outranks those."""
        named = dict(zip(self.adaptation.activities, scores.tolist(), strict=True))
        weighed, sounds = self.loudspeakers.weigh(signature, named, sounds)
        return named if int(scores.argmax()) in self.adaptation.taught else weighed, sounds

    def _by_label(self, outputs: ModelOutputs) -> Scores:
        labels = self.analyser.bundle.manifest.labels
        return dict(zip(labels, outputs.scores.tolist(), strict=True))

    def _is_clearly_someone(self, own: ModelOutputs, weighed: ModelOutputs) -> bool:
        """Return whether the classifier is sure of someone, and the sound model does not object.

        Lessons have no say, since they sharpen the choice among activities even for a bark.
        """
        objects = self._by_label(weighed).get(ABSENCE, 0) >= CONVINCING_BELOW
        return not objects and is_clearly_someone(self._by_label(own))

    def window_message(self, answer: Answer | None, time: str) -> dict[str, Any]:
        """Return the payload of the `window` topic, which `classify --json` prints too."""
        scores = answer.scores if answer else {}
        reading = answer if isinstance(answer, Reading) else None
        return {
            "time": time,
            "activity": answer and answer.activity,
            "confidence": answer and round(scores[answer.activity], 4),
            "scores": {name: round(score, 4) for name, score in scores.items()},
            "model_cluster": reading and reading.model_cluster,
            "cluster": reading and reading.cluster,
            "cluster_name": reading and reading.own_cluster and reading.own_cluster.name,
            "level_dbfs": reading and round(reading.features.sound.level_dbfs, 1),
            "direction_deg": reading and reading.direction_deg,
            "array_moved": self.arrangement.seems_moved and self.adaptation.places.known,
        }
