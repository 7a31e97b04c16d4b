"""Scores an INT8 model against its float self."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from domact_edge.core.errors import DomactError
from domact_edge.core.ndarrays import Integers
from domact_training.metrics import macro_f1


@dataclass(frozen=True)
class Limits:
    least_agreement: float
    """Per cent of windows."""
    most_loss: float
    """Points of macro F1."""


@dataclass(frozen=True)
class Check:
    windows: int
    differing: int
    float_f1: float | None = None
    """None for a model or data without labels."""
    int8_f1: float | None = None

    @classmethod
    def of(
        cls, expected: Integers, answers: Integers, labels: Sequence[str], truth: Sequence[str]
    ) -> "Check":
        known = [row for row, label in enumerate(truth) if label in labels]
        f1 = [
            round(macro_f1([truth[row] for row in known], [labels[each[row]] for row in known]), 1)
            for each in ((expected, answers) if known else ())
        ]
        return cls(len(answers), int(np.sum(answers != expected)), *f1)

    @property
    def agreement(self) -> float:
        return round(100 - 100 * self.differing / self.windows, 1)

    def enforce(self, file: str, limits: Limits) -> None:
        """Some window always lies on a boundary, so one alone refuses nothing."""
        if self.differing <= 1:
            return
        cure = "train longer, calibrate on sound like the training data, or relax"
        if self.agreement < limits.least_agreement:
            raise DomactError(
                f"{file} agrees with float on only {self.agreement}% of windows; "
                f"{cure} --least-agreement"
            )
        if round((self.float_f1 or 0) - (self.int8_f1 or 0), 1) > limits.most_loss:
            raise DomactError(
                f"{file} has a macro F1 of {self.int8_f1}, against {self.float_f1} in float; "
                f"{cure} --most-loss"
            )
