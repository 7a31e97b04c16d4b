"""Learns where a home's loudspeakers are, with no lesson, and tells the TV from people by that."""

from dataclasses import dataclass

import numpy as np

from domact_edge.adaptation.distances import Distances
from domact_edge.core.activities import TALKING, WATCHING_TV
from domact_edge.features.signature import Signature

TV, TALK = "tv", "talk"

# Chosen on other simulated homes than those that are scored.
VOICES_ALONE = 0.7  # the score of the two activities together, in a window that is learned from
# How far one sound's score must lead the other's. Some people's voices often sound like a TV.
TV_LEAD, TALK_LEAD = 0.5, 0.2
NEAR, FAR = 0.05, 0.1  # distances between signatures
LEAST_TV_WINDOWS, LEAST_MAJORITY = 3.5, 1.5  # four and two windows, less what they have faded
TALK_TO_TV = 0.9  # the share of talk from a loudspeaker's place that is taken for the TV
TV_ELSEWHERE = 0.1  # the factor on the TV's score, far from every loudspeaker
MEMORY_WINDOWS = 60  # of one place
MOST_PLACES = 12
LEAST_VOICES = 0.01  # under this score no place could change the answer

Scores = dict[str, float]


@dataclass
class _Place:
    """Holds where voices came from, and how many of its recent windows were surely of each kind."""

    signature: Signature
    tv_windows: float = 0
    talk_windows: float = 0

    @property
    def is_loudspeaker(self) -> bool:
        return self.tv_windows > max(LEAST_TV_WINDOWS, self.talk_windows + LEAST_MAJORITY)

    def add(self, signature: Signature, is_tv: bool) -> None:
        kept = 1 - 1 / MEMORY_WINDOWS
        self.tv_windows = kept * self.tv_windows + is_tv
        self.talk_windows = kept * self.talk_windows + (not is_tv)
        step = np.float32(1 / (self.tv_windows + self.talk_windows))
        self.signature = self.signature + step * (signature - self.signature)


class Loudspeakers:
    """Pools the classifier's verdicts on the voices from each place.

    It learns from the classifier's own answers and never from those that it has changed, so a
    mistake does not feed itself, and a chair that is mostly heard as talk stays a chair. After a
    move, or with the channels rotated, the TV is simply in a new place. Nothing is stored.
    """

    def __init__(self) -> None:
        self._places: list[_Place] = []
        """The one that was heard last comes last."""
        self._to_loudspeakers: Distances | None = None

    def learn(self, signature: Signature, scores: Scores, sounds: Scores) -> None:
        """Take the classifier's own answer to a whole window."""
        lead = sounds.get(TV, 0) - sounds.get(TALK, 0)
        if (
            -TALK_LEAD < lead < TV_LEAD
            or _voices(scores, sounds) < VOICES_ALONE
            or not signature.any()
        ):
            return
        apart = Distances([each.signature for each in self._places])(signature[None])[0]
        (near,) = np.nonzero(apart < NEAR)
        place = self._places.pop(near[apart[near].argmin()]) if len(near) else _Place(signature)
        place.add(signature, lead > 0)
        if len(self._places) == MOST_PLACES:
            self._places.pop(self._least_useful())
        self._places.append(place)
        found = [each.signature for each in self._places if each.is_loudspeaker]
        self._to_loudspeakers = Distances(found) if found else None

    def weigh(self, signature: Signature, scores: Scores, sounds: Scores) -> tuple[Scores, Scores]:
        """Return the scores of the activities and of the sounds, given where they came from.

        Voices from a loudspeaker's place are the TV. A window whose place is far from them all
        holds something else as well, so the TV alone is then an unlikely answer.
        """
        if self._to_loudspeakers is None or _voices(scores, sounds) < LEAST_VOICES:
            return scores, sounds
        distance = float(np.fmin.reduce(self._to_loudspeakers(signature[None])[0]))
        if np.isnan(distance):
            return scores, sounds
        if distance < NEAR:
            return _to_tv(scores, TALKING, WATCHING_TV), _to_tv(sounds, TALK, TV)
        farness = min((distance - NEAR) / (FAR - NEAR), 1)
        weighed = scores | {WATCHING_TV: scores[WATCHING_TV] * TV_ELSEWHERE**farness}
        total = sum(weighed.values())
        return {name: score / total for name, score in weighed.items()}, sounds

    def _least_useful(self) -> int:
        """Return the place to drop. People make many places, which must not crowd out the TV."""
        places = range(len(self._places))
        speakers = [index for index in places if self._places[index].is_loudspeaker]
        if len(speakers) > MOST_PLACES // 2:
            return speakers[0]
        return next(index for index in places if index not in speakers)


def _voices(scores: Scores, sounds: Scores) -> float:
    """Return the score of TV and talk together, or 0 for a model that lacks either."""
    if WATCHING_TV in scores and TALKING in scores and TV in sounds and TALK in sounds:
        return scores[WATCHING_TV] + scores[TALKING]
    return 0


def _to_tv(scores: Scores, talk: str, tv: str) -> Scores:
    moved = TALK_TO_TV * scores[talk]
    return scores | {tv: min(scores[tv] + moved, 1), talk: scores[talk] - moved}
