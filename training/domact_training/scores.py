"""What a model got right on a labelled set, as figures and as tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import confusion_matrix, f1_score
from sklearn.metrics.cluster import contingency_matrix

from domact_training import metrics


@dataclass(frozen=True)
class ClassifierScores:
    macro_f1: float
    f1: dict[str, float]
    labels: list[str]
    confusion: list[list[int]]
    """A row for each true label, a column for each answer."""

    @classmethod
    def of(cls, truth: Sequence[str], answers: Sequence[str]) -> "ClassifierScores":
        present, labels = sorted(set(truth)), sorted({*truth, *answers})
        f1 = 100 * f1_score(truth, answers, labels=present, average=None, zero_division=0)
        confusion = (
            confusion_matrix(truth, answers, labels=labels).tolist()
            if len(labels) > 1
            else [[len(truth)]]
        )
        return cls(
            float(f1.mean()), dict(zip(present, f1.tolist(), strict=True)), labels, confusion
        )

    def __str__(self) -> str:
        numbers = [str(number) for number in range(1, len(self.labels) + 1)]
        rows = [
            [f"{number} {label}", figure(self.f1.get(label)), *map(str, counts)]
            for number, label, counts in zip(numbers, self.labels, self.confusion, strict=True)
        ]
        heads = ["true label; answers by number", "F1", *numbers]
        return f"macro F1 {self.macro_f1:.1f}\n\n{table(heads, rows)}"


@dataclass(frozen=True)
class ClusterScores:
    accuracy: float
    nmi: float
    recall: dict[str, float]
    """Under the matching that gives the accuracy."""
    clusters: int
    largest: float
    """Per cent of the windows in one cluster."""

    @classmethod
    def of(cls, truth: Sequence[str], clusters: Sequence[int]) -> "ClusterScores":
        counts, labels = contingency_matrix(truth, clusters), sorted(set(truth))
        rows, columns = linear_sum_assignment(counts, maximize=True)
        recall = np.zeros(len(labels))
        recall[rows] = 100 * counts[rows, columns] / counts[rows].sum(axis=1)
        return cls(
            metrics.clustering_accuracy(truth, clusters),
            metrics.nmi(truth, clusters),
            dict(zip(labels, recall.tolist(), strict=True)),
            counts.shape[1],
            100 * float(counts.sum(axis=0).max()) / len(truth),
        )

    def __str__(self) -> str:
        rows = [[label, figure(recall)] for label, recall in self.recall.items()]
        return (
            f"CA {self.accuracy:.1f}, NMI {self.nmi:.1f}; {self.clusters} clusters used, the "
            f"largest with {self.largest:.0f}%\n\n{table(['label', 'recall'], rows)}"
        )


def figure(value: float | None, digits: int = 1) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Markdown, lined up so that it also reads in a terminal. Labels stay text."""
    lines = [[_escaped(cell) for cell in row] for row in (heads, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _escaped(text: str) -> str:
    return "".join(f"\\{each}" if each in "\\|<[`" else each for each in text)
