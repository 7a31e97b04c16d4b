"""Corrects the classifier's scores by what this home was taught."""

import numpy as np

from domact_edge.core.ndarrays import Doubles, Floats
from domact_edge.models.outputs import ModelOutputs

# Chosen on homes simulated from a fold that the models did not train on.
NEAR, FAR = 0.16, 0.8  # how far each correction carries, in half squared distances
NOISE = 0.3
RIPPLE_WEIGHT, CLASSES_WEIGHT = 1.0, 1.0
FLATTENING = 0.15  # scores to this power: near enough their logarithm, but finite at 0
SHARPENING = 5.0
# The least score leaves the place room to overrule the sound. With one microphone, so much doubt
# would only slow the tracker.
LEAST_SCORE, LEAST_WITHOUT_PLACE = 0.008, 0.0017


class _GaussianProcess:
    """Predicts the classifier's error. Far from the points that it knows, it predicts none."""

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


class Correction:
    """Corrects the classifier's scores by the sound of a home's lessons, in two steps.

    A short-range process decides whether a window is any of the taught activities, so the others
    keep their scores, and a new activity is only an error that the classifier always makes. A
    long-range one, which also hears the room's colouring and the sound model's classes, chooses
    among the taught ones.
    """

    def __init__(self, activities: int, taught: list[ModelOutputs], owners: list[int]) -> None:
        """Fit it. `owners` has each window's activity; the classifier's own labels come first."""
        self._activities, self._taught = activities, sorted(set(owners))
        # Lessons with and without the sound model's classes would be told apart by that alone.
        self._with_classes = all(len(each.sound_classes) for each in taught)
        if taught:
            truth = np.eye(activities)[owners]
            scores = np.array([self._untaught(each) for each in taught])
            embeddings = np.array([each.embedding for each in taught])
            self._whether = _GaussianProcess(embeddings, truth - scores, NEAR)
            errors = truth[:, self._taught] - self._flattened(scores)
            self._which = _GaussianProcess(np.array([*map(self._detailed, taught)]), errors, FAR)

    def __call__(self, outputs: ModelOutputs) -> Doubles:
        """Return a score for each activity. They sum to 1."""
        scores = self._untaught(outputs)
        if not self._taught:
            return scores
        among = self._flattened(scores) + self._which(self._detailed(outputs))
        shares = among.clip(1e-3) ** SHARPENING
        scores = np.maximum(scores + self._whether(outputs.embedding), 0)
        scores[self._taught] = scores[self._taught].sum() * shares / shares.sum()
        scores += LEAST_SCORE if outputs.signature.any() else LEAST_WITHOUT_PLACE
        return np.asarray(scores / scores.sum())

    def _untaught(self, outputs: ModelOutputs) -> Doubles:
        scores = np.zeros(self._activities)
        scores[: len(outputs.scores)] = outputs.scores
        return scores

    def _flattened(self, scores: Doubles) -> Doubles:
        return np.asarray(scores[..., self._taught] ** FLATTENING)

    def _detailed(self, outputs: ModelOutputs) -> Floats:
        classes = np.sqrt(outputs.sound_classes[: None if self._with_classes else 0])
        classes *= CLASSES_WEIGHT / (np.linalg.norm(classes) + 1e-9)
        return np.concatenate([outputs.embedding, RIPPLE_WEIGHT * outputs.ripple, classes])
