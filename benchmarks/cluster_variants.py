"""Trains the autoencoders of `domact-train reproduce` further, with one of our choices undone.

Each goes on from its fitted weights: some pretraining, a new k-means start, then the joint loss.
The scores only diagnose, and no preset is chosen by them.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
import torch

from domact_edge.features.levels import Levelled
from domact_training.checkpoints import load_checkpoint, save_checkpoint
from domact_training.data.datasets import read_clips
from domact_training.data.feeds import CepstralFeed
from domact_training.evaluation import score
from domact_training.fitting.clusters import ClustersFit, ClustersTask
from domact_training.fitting.hardware import launch
from domact_training.fitting.inference import answers
from domact_training.fitting.loop import Run, train
from domact_training.papers.experiments import clusters_folder, read_curves
from domact_training.papers.published import CLUSTERINGS, HGTR
from domact_training.papers.tables import late_fall, mean_and_spread
from domact_training.scores import table

VARIANTS = {
    "further": {"pretraining_epochs": 100},
    "unscaled": {"pretraining_epochs": 1, "rescale": False},
    "longer": {"pretraining_epochs": 1, "epochs": 20, "tolerance": 0},
    "level": {"pretraining_epochs": 40},
}
AUTOENCODERS = [row.preset for row in CLUSTERINGS if row.preset != HGTR]


class FeedWithLevel(CepstralFeed):
    """Puts back the gain that the features take out, which shifts only the first coefficient."""

    def __init__(self, clips, config, workers):
        super().__init__(clips, config, workers)
        windows = (soundfile.read(clip.file, dtype="float32")[0].T for clip in self.data.clips)
        self.shifts = np.float32(
            [Levelled(each).level_dbfs * config.mel_bands**0.5 for each in windows]
        )

    def __call__(self, rows):
        images = super().__call__(rows)
        images[:, 0, 0] += self.shifts[list(rows), None]
        return images


def scores_of(variant, clips, start, run):
    """Train one variant from the checkpoint in `start`, and score its clusters."""
    checkpoint, model = load_checkpoint(start, "clusters")
    model.scale.fill_(1)
    feed = (FeedWithLevel if variant == "level" else CepstralFeed)(
        clips, checkpoint.features.mfcc, None
    )
    fit = replace(ClustersFit(**checkpoint.fit), **VARIANTS[variant])
    task = ClustersTask(model, feed, fit, run.seed)
    if variant == "level":
        torch.manual_seed(run.seed)
        task.standardise()
    run.folder.mkdir(parents=True, exist_ok=True)
    train(task, run, variant)
    save_checkpoint(run.folder, checkpoint, model)  # so that another variant can go on from it
    return score(feed, answers(model, feed), [])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="clips of one window each")
    parser.add_argument("out", type=Path, help="what `reproduce` wrote; this goes on in it")
    parser.add_argument("variant", choices=VARIANTS)
    parser.add_argument("--presets", nargs="+", choices=AUTOENCODERS, default=AUTOENCODERS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    args = parser.parse_args()
    clips, fabric, rows = read_clips(args.data), launch(), []
    for preset in args.presets:
        found, falls = [], []
        for seed in args.seeds:
            run = Run(fabric, clusters_folder(args.out / args.variant, preset, seed), seed)
            found.append(
                scores_of(args.variant, clips, clusters_folder(args.out, preset, seed), run)
            )
            falls.append(late_fall(read_curves(run.folder)) or 0)
        columns = zip(*((s.accuracy, s.nmi, s.clusters, s.largest) for s in found), strict=True)
        rows.append([preset, *map(mean_and_spread, (*columns, falls))])
    print(table([args.variant, "CA", "NMI", "clusters", "largest, %", "late fall, %"], rows))


if __name__ == "__main__":
    main()
