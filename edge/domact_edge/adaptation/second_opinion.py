"""Weighs the classifier's scores by what the sound model hears, through a table of its classes."""

from dataclasses import replace
from functools import cache

import numpy as np
import tomli

from domact_edge.core.activities import HANDS_ON, VOICES
from domact_edge.core.names import fold_name
from domact_edge.models.outputs import ModelOutputs
from domact_edge.models.sound_model import TABLE

# Chosen on sets of recordings that the classifier did not train on.
OWN_DOUBT = 0.01  # added to the classifier's scores, so that it rules nothing out
BASE_SUPPORT = 0.05  # added to the sound model's, which hears little across a room


@cache
def _groups() -> list[dict[str, list[str]]]:
    return list(tomli.loads(TABLE.read_text())["group"])


class SecondOpinion:
    def __init__(self, labels: list[str], class_names: list[str]) -> None:
        self._speaks_for = np.zeros((len(labels), len(class_names)), np.float32)
        standard = [fold_name(label) for label in labels]
        for group in _groups():
            rows = np.isin(standard, group["activities"])
            self._speaks_for[np.ix_(rows, np.isin(class_names, group["classes"]))] = 1
        self._voices, self._hands_on = np.isin(standard, VOICES), np.isin(standard, HANDS_ON)
        self._listed = self._speaks_for.any(axis=1)

    def __call__(self, outputs: ModelOutputs) -> ModelOutputs:
        """Return the outputs with both models' scores multiplied.

        An activity has the support of its best class. One that the table lacks keeps its score.
        """
        if not (outputs.sound_classes.any() and self._listed.any()):
            return outputs
        support = (self._speaks_for * outputs.sound_classes).max(axis=1) + BASE_SUPPORT
        # Speech drowns what else the sound model hears, and is no evidence against that.
        voices, hands_on = (
            support[rows].max(initial=BASE_SUPPORT) for rows in (self._voices, self._hands_on)
        )
        support[self._hands_on] *= max(voices / hands_on, 1)
        both, scores = ((outputs.scores + OWN_DOUBT) * support)[self._listed], outputs.scores.copy()
        scores[self._listed] = both * (scores[self._listed].sum() / both.sum())
        return replace(outputs, scores=scores)


def without_sound_model(outputs: ModelOutputs) -> ModelOutputs:
    """Return the outputs without the classes that an earlier sound model may have left in them."""
    return (
        replace(outputs, sound_classes=outputs.sound_classes[:0])
        if len(outputs.sound_classes)
        else outputs
    )
