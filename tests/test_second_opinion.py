"""The sound model's say where voices go on behind an activity."""

import numpy as np

from domact_edge.adaptation.second_opinion import SecondOpinion
from domact_edge.models.outputs import ModelOutputs


def test_speech_counts_against_an_empty_room_but_not_against_cooking():
    second_opinion = SecondOpinion(
        ["cooking", "watching_tv", "absence"], ["Speech", "Sizzle", "Rain"]
    )
    unused = np.zeros(1, "f4")
    outputs = ModelOutputs(np.float32([0.35, 0.25, 0.4]), *[unused] * 4, np.float32([0.9, 0.02, 0]))
    cooking, tv, absence = second_opinion(outputs).scores
    assert cooking > tv > absence
