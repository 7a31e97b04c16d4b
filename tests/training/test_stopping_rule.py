"""Clustering stops once under 5% of the assignments change in an epoch."""

import csv

import numpy as np
import pytest

from domact_training.fitting.clusters import ClustersFit, ClustersTask
from domact_training.fitting.hardware import launch
from domact_training.fitting.loop import Run, train
from domact_training.models.autoencoder import Autoencoder, AutoencoderConfig


class Points:
    """A feed of 100 windows of one number each: 50 at 0, and 50 at 10."""

    views = 1

    def __init__(self):
        self.places = np.repeat(np.float32([0, 10]), 50)

    def __len__(self):
        return len(self.places)

    def __call__(self, rows):
        return self.places[rows].reshape(-1, 1, 1, 1)


class Identity(Autoencoder):
    def __init__(self):
        super().__init__(AutoencoderConfig(clusters=2), (1, 1, 1), 1)

    def encode(self, image):
        return image.flatten(1)

    def reconstruct(self, code):
        return code[..., None, None]


class Scripted(ClustersTask):
    """It learns nothing. Instead, the listed windows cross to the other side in each epoch."""

    def __init__(self, crossings, joint_epochs):
        fit = ClustersFit(pretraining_epochs=2, epochs=joint_epochs, learning_rate=0)
        super().__init__(Identity(), Points(), fit, seed=0)
        self.crossings = crossings

    def end_epoch(self, epochs_done, fabric):
        rows = self.crossings.get(epochs_done, [])
        self.feed.places[rows] = 10 - self.feed.places[rows]
        return super().end_epoch(epochs_done, fabric)


CROSSINGS = {
    # Nothing moves in epochs 1 and 2, but pretraining and the k-means start never stop a run.
    3: [0, 1, 2, 50, 51, 52],  # 6 change, though both clusters keep their size
    4: [3, 4, 5, 6, 7],  # 5 is not under 5%
    5: [8, 9, 10, 11],  # 4 is, though by now 15 differ from the start
    6: list(range(20, 40)),
}


@pytest.mark.parametrize(
    ("joint_epochs", "changed"),
    [(10, [0.06, 0.05, 0.04]), (2, [0.06, 0.05])],
    ids=["rule", "limit"],
)
def test_a_worked_case(tmp_path, joint_epochs, changed):
    train(Scripted(CROSSINGS, joint_epochs), Run(launch(), tmp_path), "a worked case")
    with (tmp_path / "curves.csv").open() as file:
        joint = list(csv.DictReader(file))[2:]
    assert [float(row["changed"]) for row in joint] == pytest.approx(changed)
