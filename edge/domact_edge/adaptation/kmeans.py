"""Groups windows without labels: defines the space that they lie in, and runs k-means there."""

import numpy as np

from domact_edge.core.ndarrays import Doubles, Floats, Integers
from domact_edge.features.signature import BANDS, PAIRS
from domact_edge.models.outputs import ModelOutputs

# Chosen on homes simulated from a fold that the models did not train on.
WEIGHTS = {"embedding": 1.0, "scores": 0.6, "capsules": 0.5, "signature": 1.25}
PAIR_NUMBERS = 2 * BANDS
SIGNATURE_NUMBERS = len(PAIRS) * PAIR_NUMBERS

FEWEST, MOST = 2, 16  # when the number is left to us
STARTS = 10
ITERATIONS = 30
NEARLY_AS_GOOD = 0.93


def point(outputs: ModelOutputs) -> Floats:
    """Return the vector that stands for a window in clustering."""
    # Scaled to one length, or a sharp direction would count for more than a diffuse one.
    pairs_heard = outputs.signature.any(axis=1).mean()
    scale = np.float32(np.sqrt(pairs_heard) / (np.linalg.norm(outputs.signature) + 1e-9))
    place = outputs.signature.view(np.float32) * scale
    parts = outputs.embedding, np.sqrt(outputs.scores), outputs.capsules, place
    weighted = zip(WEIGHTS.values(), parts, strict=True)
    return np.concatenate([weight * part.ravel() for weight, part in weighted])


def squared_distances(points: Floats, centres: Floats) -> Floats:
    lengths = np.einsum("ij,ij->i", points, points)[:, None] + (centres**2).sum(axis=1)
    return np.asarray(np.maximum(lengths - 2 * points @ centres.T, 0), np.float32)


def nearest_centre(at: Floats, centres: Floats) -> tuple[int, float]:
    """Return the nearest centre's index and squared distance, ignoring lost microphones."""
    counted = np.ones(len(at), bool)
    heard_pairs = at[-SIGNATURE_NUMBERS:].reshape(len(PAIRS), -1).any(axis=1)
    counted[-SIGNATURE_NUMBERS:] = heard_pairs.repeat(PAIR_NUMBERS)
    distances = (centres - at) ** 2 @ counted.astype(np.float32)
    return int(distances.argmin()), float(distances.min())


def find_centres(points: Floats, weights: Doubles, count: int | None) -> Floats:
    """Run k-means. With no count, find the most clusters whose silhouette is nearly the best.

    Two clusters that are one activity can be given one name; one that is two cannot be split.
    """
    rng = np.random.default_rng(0)
    if count is None:
        counts = range(FEWEST, max(FEWEST, min(MOST, len(points) // 5)) + 1)
        scores = [
            _silhouette(points, weights, _best_of(rng, points, weights, k, 3)) for k in counts
        ]
        good = NEARLY_AS_GOOD * max(scores)
        count = max(k for k, score in zip(counts, scores, strict=True) if score >= good)
    return _best_of(rng, points, weights, count, STARTS)


def _best_of(
    rng: "np.random.Generator", points: Floats, weights: Doubles, count: int, starts: int
) -> Floats:
    tries = (_k_means(points, weights, _seeds(rng, points, weights, count)) for _ in range(starts))
    return min(tries, key=lambda centres: weights @ squared_distances(points, centres).min(axis=1))


def _seeds(rng: "np.random.Generator", points: Floats, weights: Doubles, count: int) -> Floats:
    """Choose the first centres by greedy k-means++."""
    chosen, nearest = [], np.full(len(points), 1e3)
    for _ in range(count):
        chances = weights * nearest + 1e-12
        candidates = rng.choice(len(points), 5, p=chances / chances.sum())
        nearer = np.minimum(nearest[:, None], squared_distances(points, points[candidates]))
        best = (weights @ nearer).argmin()
        chosen.append(candidates[best])
        nearest = nearer[:, best]
    return points[chosen]


def _k_means(points: Floats, weights: Doubles, centres: Floats) -> Floats:
    members: Integers = np.full(len(points), -1)
    for _ in range(ITERATIONS):
        before = members
        members = ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
        if np.array_equal(before, members):
            break
        shares = ((np.unique(members)[:, None] == members) * weights).astype(np.float32)
        centres = shares @ points / shares.sum(axis=1, keepdims=True)
    return centres


def _silhouette(points: Floats, weights: Doubles, centres: Floats) -> float:
    """Estimate the silhouette from distances to centres, so that it takes linear time."""
    if len(centres) < 2:
        return 0.0
    own, other = np.sqrt(np.sort(squared_distances(points, centres), axis=1)[:, :2]).T
    return float(np.average(1 - own / (other + 1e-9), weights=weights))
