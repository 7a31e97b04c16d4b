"""Where each activity was taught, and whether things are still there."""

import numpy as np

from domact_edge.features.signature import MICROPHONES, Signature, rotate
from domact_edge.ndarrays import Doubles

# Chosen on homes simulated from a fold that the models did not train on.
NEIGHBOURS = 2
SHARPNESS = 3.0
EVEN_DISTANCE = 0.3  # the relative distance at which a place is no evidence either way
MOST_AGAINST, MOST_FOR = 3.0, 3.0  # in nepers
REARRANGING = 0.003  # the chance in a window that the array, or the furniture, is moved
ARRANGEMENTS = np.array([0.35, 0.05, 0.05, 0.05, 0.5])  # and what it then becomes
MOVED_ABOVE, BACK_BELOW = 0.9, 0.1


class Places:
    """It weighs five arrangements: as taught, the channels rotated by one, two or three (some
    drivers do that at each start), and moved. Under the last, a signature says nothing.
    """

    def __init__(self) -> None:
        self.fit([], [])

    def fit(self, signatures: list[Signature], owners: list[int]) -> None:
        """`owners` has the index of the activity that each signature was taught as."""
        located = [index for index, each in enumerate(signatures) if each.any()]
        self._signatures = np.array([signatures[index] for index in located])
        owned_by = np.array(owners, int)[located]
        self._rows = {
            int(owner): np.flatnonzero(owned_by == owner) for owner in np.unique(owned_by)
        }
        self._belief = np.array([1.0] + [REARRANGING] * MICROPHONES)
        self.moved = False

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
        """(rotations, activities). An activity that was never taught keeps a ratio of 1."""
        taught = self._signatures
        ours, theirs = (np.sum(np.abs(each) ** 2, axis=-1) for each in (heard, taught))
        # A pair that either side lacks is all zeros, so it drops out of every term.
        power = ours @ (theirs > 0).T + (ours > 0) @ theirs.T
        products = (heard.reshape(len(heard), -1) @ taught.reshape(len(taught), -1).conj().T).real
        distances = np.where(power > 0, 1 - 2 * products / (power + 1e-12), EVEN_DISTANCE)
        nepers = np.zeros((len(heard), activities))
        for activity, rows in self._rows.items():
            nearest = np.sort(distances[:, rows], axis=1)[:, :NEIGHBOURS].mean(axis=1)
            nepers[:, activity] = SHARPNESS * np.log(EVEN_DISTANCE / np.maximum(nearest, 1e-6))
        return np.asarray(np.exp(nepers.clip(-MOST_AGAINST, MOST_FOR)))
