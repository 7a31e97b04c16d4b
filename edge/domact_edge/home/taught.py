"""The classifier's scores, corrected by what this home was taught."""

import numpy as np

from domact_edge.home.places import Places
from domact_edge.models.traces import Trace
from domact_edge.ndarrays import Doubles, Floats

# Chosen on homes simulated from a fold that the models did not train on.
REACH = 0.3  # how far a correction carries, as 1 - cosine of the embeddings
NOISE = 0.3
LEAST_SCORE = 0.01


class Taught:
    """A Gaussian process learns the classifier's errors on the taught windows.

    Far from them it predicts no error, so activities that were never taught keep their scores,
    and a new activity is only an error that the classifier always makes.
    """

    def __init__(self, labels: list[str]) -> None:
        self._labels = labels
        self._places = Places()
        self.fit(labels, {})

    @property
    def array_moved(self) -> bool:
        return self._places.moved

    def fit(self, activities: list[str], traces: dict[str, list[Trace]]) -> None:
        """`activities` begins with the classifier's labels."""
        self._activities = activities
        taught = [trace for some in traces.values() for trace in some]
        owners = [activities.index(name) for name, some in traces.items() for _ in some]
        self._places.fit([trace.signature for trace in taught], owners)
        self._embeddings = np.array([trace.embedding for trace in taught])
        if taught:
            errors = np.eye(len(activities))[owners] - [self._untaught(each) for each in taught]
            covariance = self._closeness(self._embeddings) + NOISE * np.eye(len(taught))
            self._corrections = np.linalg.solve(covariance, errors)

    def scores(self, trace: Trace) -> dict[str, float]:
        scores = self._untaught(trace)
        if len(self._embeddings):
            corrected = scores + self._closeness(trace.embedding) @ self._corrections
            scores = np.maximum(corrected, 0) + LEAST_SCORE
            scores = self._places.weigh(scores / scores.sum(), trace.signature)
        return dict(zip(self._activities, scores.tolist(), strict=True))

    def _untaught(self, trace: Trace) -> Doubles:
        scores = np.zeros(len(self._activities))
        scores[: len(self._labels)] = trace.scores
        return scores

    def _closeness(self, embeddings: Floats) -> Floats:
        return np.asarray(np.exp((embeddings @ self._embeddings.T - 1) / REACH))
