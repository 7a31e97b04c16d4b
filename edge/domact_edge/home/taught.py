"""The classifier's scores, corrected by what this home was taught."""

import numpy as np

from domact_edge.core.ndarrays import Doubles, Floats
from domact_edge.home.places import Places
from domact_edge.models.traces import Trace

# Chosen on homes simulated from a fold that the models did not train on.
NEAR, FAR = 0.16, 0.8  # how far each correction carries, in half squared distances
NOISE = 0.3
RIPPLE_WEIGHT = 1.0
FLATTENING = 0.15  # scores to this power: near enough their logarithm, but finite at 0
SHARPENING = 5.0
LEAST_SCORE = 0.008


class _Correction:
    """A Gaussian process over errors. Far from the points that it knows, it predicts none."""

    def __init__(self, points: Floats, errors: Doubles, reach: float) -> None:
        self._points, self._reach = points, reach
        self._half_squares = (points**2).sum(axis=1) / 2
        covariance = self._closeness(points) + NOISE * np.eye(len(points))
        self._weights = np.linalg.solve(covariance, errors)

    def __call__(self, point: Floats) -> Doubles:
        return np.asarray(self._closeness(point[None])[0] @ self._weights)

    def _closeness(self, points: Floats) -> Floats:
        half_squares = (points**2).sum(axis=1, keepdims=True) / 2 + self._half_squares
        return np.asarray(np.exp((points @ self._points.T - half_squares) / self._reach))


class Taught:
    """Three steps. A short-range correction decides whether a window is any of the taught
    activities, so the others keep their scores, and a new activity is only an error that the
    classifier always makes. A long-range one, which also hears the room's colouring, chooses
    among the taught ones. Then the place is weighed in.
    """

    def __init__(self, labels: list[str]) -> None:
        self._labels = labels
        self.places = Places()
        self.fit(labels, {})

    def fit(self, activities: list[str], traces: dict[str, list[Trace]]) -> None:
        """`activities` begins with the classifier's labels."""
        self._activities = activities
        taught = [trace for some in traces.values() for trace in some]
        owners = [activities.index(name) for name, some in traces.items() for _ in some]
        self._taught = sorted(set(owners))
        self.places.fit([trace.signature for trace in taught], owners)
        if taught:
            truth = np.eye(len(activities))[owners]
            scores = np.array([self._untaught(trace) for trace in taught])
            self._whether = _Correction(
                np.array([t.embedding for t in taught]), truth - scores, NEAR
            )
            errors = truth[:, self._taught] - self._flattened(scores)
            self._which = _Correction(np.array([_with_ripple(t) for t in taught]), errors, FAR)

    def scores(self, trace: Trace) -> dict[str, float]:
        scores = self._untaught(trace)
        if self._taught:
            among = self._flattened(scores) + self._which(_with_ripple(trace))
            shares = among.clip(1e-3) ** SHARPENING
            scores = np.maximum(scores + self._whether(trace.embedding), 0)
            scores[self._taught] = scores[self._taught].sum() * shares / shares.sum()
            scores += LEAST_SCORE
            scores = self.places.weigh(scores / scores.sum(), trace.signature)
        return dict(zip(self._activities, scores.tolist(), strict=True))

    def _untaught(self, trace: Trace) -> Doubles:
        scores = np.zeros(len(self._activities))
        scores[: len(self._labels)] = trace.scores
        return scores

    def _flattened(self, scores: Doubles) -> Doubles:
        return np.asarray(scores[..., self._taught] ** FLATTENING)


def _with_ripple(trace: Trace) -> Floats:
    return np.concatenate([trace.embedding, RIPPLE_WEIGHT * trace.ripple])
