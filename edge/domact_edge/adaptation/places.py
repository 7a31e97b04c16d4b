"""Weighs where a sound comes from against where each activity was taught."""

from collections import Counter

import numpy as np

from domact_edge.adaptation.distances import Distances
from domact_edge.core.ndarrays import Doubles
from domact_edge.features.signature import MICROPHONES, Signature, rotations

# Chosen on homes simulated from a fold that the models did not train on.
SHARPNESS = 3.5  # nepers of evidence for each factor of e in distance
EVEN_DISTANCE = 0.08  # no evidence either way, for an activity of the usual spread
USUAL_SPREAD = 0.03
SPREAD_POWER = 0.5  # an activity that wanders is allowed further, by this power of its spread
MOST_AGAINST, MOST_FOR = 5.0, 6.0  # nepers
LEAD_OVER_UNTAUGHT = 2.0  # an activity that was never taught may happen in the same place
REARRANGING = 0.003  # the chance in a window that the array, or the furniture, is moved
ARRANGEMENTS = np.array([0.35, 0.05, 0.05, 0.05, 0.5])  # and what it then becomes
MOVED_ABOVE, BACK_BELOW = 0.8, 0.1
# One misheard activity looks misplaced too, so a move is confirmed only by further evidence. Either
# the windows' misfits, each less the usual one, add up to so much,
USUAL_MISFIT, CONFIRMING_MISFIT = 1.25, 6.0  # nepers
# or two activities have each had so many windows that were so far out of their place.
MISPLACED_WINDOWS, MISPLACED_NEPERS = 3, -1.0

# A window votes for a channel order only if its sound and its place both clearly say one thing.
SURE_SCORE, SURE_NEPERS = 0.5, 2.0
VOTES_AS_TAUGHT, VOTES_ROTATED = 2, 6


class Places:
    """Knows where each activity was taught."""

    def __init__(self, signatures: list[Signature], owners: list[int]) -> None:
        """Fit it. `owners` has the index of the activity that each signature was taught as."""
        by_owner: dict[int, list[Signature]] = {}
        for signature, owner in zip(signatures, owners, strict=True):
            if signature.any():
                by_owner.setdefault(owner, []).append(signature)
        self.owners, groups = list(by_owner), list(by_owner.values())
        self._distances = Distances([each for some in groups for each in some])
        self._starts = np.cumsum([0, *map(len, groups)])[:-1]
        self._even = np.array([_even_distance(some) for some in groups])
        self.known = bool(groups)

    def evidence(self, signature: Signature, activities: int) -> Doubles:
        """Return the log of how much likelier a signature is than if it could be anywhere.

        The result is (rotations of the channels, activities).
        """
        nearest = np.fmin.reduceat(self._distances(rotations(signature)), self._starts, axis=1)
        taught = SHARPNESS * np.log(self._even / np.maximum(nearest, 1e-6))
        taught = np.minimum(np.maximum(taught, -MOST_AGAINST), MOST_FOR)
        taught[np.isnan(taught)] = 0
        untaught = np.maximum(taught.max(axis=1, keepdims=True) - LEAD_OVER_UNTAUGHT, 0)
        nepers = untaught.repeat(activities, axis=1)
        nepers[:, self.owners] = taught
        return np.asarray(nepers, float)

    def vote(self, scores: Doubles, evidence: Doubles) -> int | None:
        """Return the one rotation that puts a clearly heard, taught activity in its place."""
        if (activity := int(scores.argmax())) not in self.owners or scores[activity] < SURE_SCORE:
            return None
        (fitting,) = np.nonzero(evidence[:, activity] > SURE_NEPERS)
        return int(fitting[0]) if len(fitting) == 1 else None


class Arrangement:
    """What a stream believes about its array. It weighs five arrangements: as taught, the channels
    rotated by one, two or three (some drivers do that at each start), and moved.
    """

    def __init__(self, rotation: int = 0) -> None:
        self._belief = np.full(MICROPHONES + 1, REARRANGING)
        self._belief[rotation] = 1
        self._misfits = np.zeros(MICROPHONES)
        self._misplaced: Counter[int] = Counter()
        self._rotation = rotation
        self.seems_moved = self.moved = False
        """Whether places have stopped counting, and whether further evidence confirms a move."""

    def weigh(self, scores: Doubles, evidence: Doubles) -> Doubles:
        """Update the belief, and return the scores from sound given also where it came from."""
        ratios = np.ones((len(self._belief), len(scores)))  # once moved, a place says nothing
        ratios[:-1] = np.exp(evidence)
        prior = (1 - REARRANGING) * self._belief + REARRANGING * ARRANGEMENTS
        joint = prior[:, None] * ratios * scores
        joint /= joint.sum()
        self._belief = joint.sum(axis=1)
        return np.asarray(joint.sum(axis=0))

    def judge_move(self, scores: Doubles, evidence: Doubles, taught: list[int]) -> None:
        """Settle both flags, from what was last weighed and the activities that have a place."""
        if (heard := int(scores.argmax())) in taught:  # another may happen anywhere
            misfits = -evidence[:, taught].max(axis=1) - USUAL_MISFIT
            self._misfits = (self._misfits + misfits).clip(0, 2 * CONFIRMING_MISFIT)
            if scores[heard] > SURE_SCORE and evidence[self._rotation, heard] < MISPLACED_NEPERS:
                self._misplaced[heard] += 1
        if self._belief[-1] <= BACK_BELOW:
            self.seems_moved = self.moved = False
            self._rotation = int(self._belief.argmax())
            self._misplaced.clear()
        elif self._belief[-1] > MOVED_ABOVE:
            self.seems_moved = True
            misplaced = sum(count >= MISPLACED_WINDOWS for count in self._misplaced.values())
            self.moved |= misplaced >= 2 or bool(self._misfits[self._rotation] >= CONFIRMING_MISFIT)


class ChannelOrder:
    """Decides how to rotate the signatures that are stored from one opening of a device.

    A new place looks just like an old one through rotated channels, and a mistake here is kept for
    good. So this is far more cautious than `Arrangement`, and a lesson settles it.
    """

    def __init__(self) -> None:
        self.votes: Counter[int | None] = Counter()
        self._settled: int | None = None

    @property
    def rotation(self) -> int:
        if self._settled is not None:
            return self._settled
        best = max(range(MICROPHONES), key=self.votes.__getitem__)
        doubted = self.votes[0] >= VOTES_AS_TAUGHT or self.votes[best] < VOTES_ROTATED
        return 0 if doubted else best

    def settle(self) -> int:
        """Keep to the present rotation until the device is opened again, and return it."""
        self._settled = self.rotation
        return self._settled


def _even_distance(signatures: list[Signature]) -> float:
    neighbours = np.sort(Distances(signatures)(np.array(signatures)), axis=1)[:, 1:2]
    spread = np.nanmedian([*neighbours.ravel(), USUAL_SPREAD])
    return float(EVEN_DISTANCE * (max(spread, USUAL_SPREAD / 4) / USUAL_SPREAD) ** SPREAD_POWER)
