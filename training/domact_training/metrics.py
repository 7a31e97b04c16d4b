"""Scores, in per cent except for the calibration error."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import f1_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

CALIBRATION_BINS = 15


def macro_f1(truth: Sequence[str], answers: Sequence[str]) -> float:
    """Over the classes that occur in the truth."""
    labels = sorted(set(truth))
    return 100 * float(f1_score(truth, answers, labels=labels, average="macro", zero_division=0))


def clustering_accuracy(truth: Sequence[Hashable], clusters: Sequence[Hashable]) -> float:
    """Accuracy under the best one-to-one matching of clusters to classes."""
    table = contingency_matrix(truth, clusters)
    return 100 * float(table[linear_sum_assignment(table, maximize=True)].sum()) / len(truth)


def nmi(truth: Sequence[Hashable], clusters: Sequence[Hashable]) -> float:
    return 100 * float(normalized_mutual_info_score(truth, clusters))


def calibration_error(confidence: Sequence[float], right: Sequence[bool]) -> float:
    """The gap between confidence and accuracy, averaged over equal-width bins by their size."""
    confidences = np.array(confidence)
    bins = np.minimum((confidences * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, confidences - np.array(right))).sum()) / len(right)
