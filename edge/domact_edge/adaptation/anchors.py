"""Estimates a bundle's outputs for windows that kept no features, from some that did.

An anchor is a window with both its features and the outputs that an earlier bundle gave it. A
window's old embedding is written as a weighted sum of the anchors' old embeddings, and the same
weights are applied to their new outputs, as in locally linear embedding.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from domact_edge.core.ndarrays import Floats
from domact_edge.models.outputs import ModelOutputs

# Chosen on simulated homes with one microphone.
MOST_ANCHORS = 16
RIDGE = 0.02
REACH = 0.5  # in half squared distances; further from every anchor, an estimate is a guess
LEAST_GAIN = 0.01  # of the windows' mean distance, for which a further anchor is worth its room
LEAST_ROOT_SCORE = 1e-3


def choose_anchors(windows: Sequence[ModelOutputs], offered: Sequence[ModelOutputs]) -> list[int]:
    """Return the indices of the few offered windows that best span these ones.

    It is forward selection: each is the one that explains most of what the others have left.
    """
    if not (windows and offered):
        return []
    left, candidates, chosen = _embeddings(windows), _embeddings(offered), list[int]()
    candidates *= ((left @ candidates.T).max(axis=0) >= 1 - REACH)[:, None]
    while len(chosen) < MOST_ANCHORS:
        lengths = (candidates**2).sum(axis=1) + RIDGE
        gains = ((left @ candidates.T) ** 2).mean(axis=0) / lengths
        if gains[best := int(gains.argmax())] < LEAST_GAIN * (left**2).sum(axis=1).mean() + 1e-6:
            break
        chosen.append(best)
        direction = candidates[best] / np.linalg.norm(candidates[best])
        for rows in (left, candidates):
            rows -= np.outer(rows @ direction, direction)
    return chosen


def is_within_reach(window: ModelOutputs, anchors: Sequence[ModelOutputs]) -> bool:
    return any(window.embedding @ each.embedding >= 1 - REACH for each in anchors)


def carry(
    windows: Sequence[ModelOutputs], old: Sequence[ModelOutputs], new: Sequence[ModelOutputs]
) -> list[ModelOutputs]:
    """Return the windows' outputs as the bundle would give them that turned `old` into `new`.

    The signature and the ripple depend on no bundle, so a window keeps its own.
    """
    anchors = _embeddings(old)
    gram = anchors @ anchors.T + RIDGE * np.eye(len(old), dtype=np.float32)
    weights = np.linalg.solve(gram, anchors @ _embeddings(windows).T).T

    def mixed(parts: list[Floats]) -> Floats:
        size = max(map(len, parts))  # some anchors may be from before the sound model
        rows = [np.pad(each, (0, size - len(each))) for each in parts]
        return np.asarray(weights @ np.array(rows), np.float32)

    scores = mixed([np.sqrt(each.scores) for each in new]).clip(LEAST_ROOT_SCORE) ** 2
    classes = mixed([np.sqrt(each.sound_classes) for each in new]).clip(0, 1) ** 2
    embeddings = _unit(mixed([each.embedding for each in new]))
    capsules, ripples = mixed([e.capsules for e in new]), _unit(mixed([e.ripple for e in new]))
    return [
        replace(
            each,
            scores=scores[row] / scores[row].sum(),
            embedding=embeddings[row],
            capsules=capsules[row],
            ripple=each.ripple if len(each.ripple) else ripples[row],
            sound_classes=classes[row],
        )
        for row, each in enumerate(windows)
    ]


def _embeddings(outputs: Sequence[ModelOutputs]) -> Floats:
    return np.array([each.embedding for each in outputs], np.float32)


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9), np.float32)
