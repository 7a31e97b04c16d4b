"""Where each activity was taught, and whether things are still there."""

import numpy as np

from domact_edge.core.ndarrays import Doubles, Integers
from domact_edge.features.signature import MICROPHONES, Signature, rotate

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


class Places:
    """It weighs five arrangements: as taught, the channels rotated by one, two or three (some
    drivers do that at each start), and moved. Under the last, a signature says nothing.
    """

    def __init__(self) -> None:
        self._belief = np.array([1.0] + [REARRANGING] * MICROPHONES)
        self.moved = False
        self.fit([], [])

    def fit(self, signatures: list[Signature], owners: list[int]) -> None:
        """`owners` has the index of the activity that each signature was taught as."""
        located = [index for index, each in enumerate(signatures) if each.any()]
        self._signatures = np.array([signatures[index] for index in located])
        owned_by = np.array(owners, int)[located]
        self._rows = {
            int(owner): np.flatnonzero(owned_by == owner) for owner in np.unique(owned_by)
        }
        self._even = {owner: self._even_distance(rows) for owner, rows in self._rows.items()}
        self.moved &= bool(self._rows)

    def align(self, signature: Signature) -> Signature:
        """With the channels in the order that they had in the lessons."""
        steps = int(self._belief.argmax())
        return rotate(signature, steps) if self._rows and 0 < steps < MICROPHONES else signature

    def _even_distance(self, rows: Integers) -> float:
        own = self._signatures[rows]
        neighbours = np.sort(distances(own, own), axis=1)[:, 1:2]
        spread = np.nanmedian([*neighbours.ravel(), USUAL_SPREAD])
        return float(EVEN_DISTANCE * (max(spread, USUAL_SPREAD / 4) / USUAL_SPREAD) ** SPREAD_POWER)

    def weigh(self, scores: Doubles, signature: Signature) -> Doubles:
        """The scores from sound alone, given also where it came from."""
        if not self._rows or not signature.any():
            return scores
        rotations = [rotate(signature, steps) for steps in range(MICROPHONES)]
        ratios = np.ones((len(self._belief), len(scores)))
        ratios[:-1] = self._likelihood_ratios(np.array(rotations), len(scores))
        prior = (1 - REARRANGING) * self._belief + REARRANGING * ARRANGEMENTS
        joint = prior[:, None] * ratios * scores
        joint /= joint.sum()
        self._belief = joint.sum(axis=1)
        self.moved = bool(self._belief[-1] > (BACK_BELOW if self.moved else MOVED_ABOVE))
        return np.asarray(joint.sum(axis=0))

    def _likelihood_ratios(self, heard: Signature, activities: int) -> Doubles:
        """(rotations, activities): how much likelier it is than if it could be anywhere."""
        apart = distances(heard, self._signatures)
        nearest = np.array([np.fmin.reduce(apart[:, rows], axis=1) for rows in self._rows.values()])
        evidence = SHARPNESS * np.log(list(self._even.values()) / nearest.T.clip(1e-6))
        evidence = np.nan_to_num(evidence).clip(-MOST_AGAINST, MOST_FOR)
        untaught = np.maximum(evidence.max(axis=1, keepdims=True) - LEAD_OVER_UNTAUGHT, 0)
        nepers = untaught.repeat(activities, axis=1)
        nepers[:, list(self._rows)] = evidence
        return np.asarray(np.exp(nepers), float)


def distances(ours: Signature, theirs: Signature) -> Doubles:
    """|a - b|^2 / (|a|^2 + |b|^2) over the pairs that both have; NaN if there are none."""
    our_power, their_power = (np.sum(np.abs(each) ** 2, axis=-1) for each in (ours, theirs))
    power = our_power @ (their_power > 0).T + (our_power > 0) @ their_power.T
    products = (ours.reshape(len(ours), -1) @ theirs.reshape(len(theirs), -1).conj().T).real
    return np.asarray(1 - 2 * products / np.where(power > 0, power, np.nan), float)
