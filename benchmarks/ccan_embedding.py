"""Why the paper's CCAN clusters as it does: what its capsules hold, and what their lengths keep.

It reads what `domact-train reproduce` wrote. The probe is a logistic regression that is
cross-validated by session; it only measures, and changes no model.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.preprocessing import scale

from domact_training.checkpoints import load_checkpoint
from domact_training.data.datasets import read_clips
from domact_training.scores import ClusterScores, figure, table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "checkpoints", type=Path, nargs="+", help="such as OUT/clusters/lstm/seed-0"
    )
    args = parser.parse_args()
    clips, views = read_clips(args.data), {}
    for folder in args.checkpoints:
        checkpoint, model = load_checkpoint(folder, "clusters")
        feed = checkpoint.feed(clips, None)
        with torch.no_grad():
            images = model.standardise(torch.from_numpy(feed(range(len(feed)))))
            code = torch.cat([model.encode(batch) for batch in images.split(200)])
            views.setdefault("the input, averaged over time", images.mean(dim=-1).flatten(1))
            views[f"{folder}: what it clusters"] = model.embed(code)
            if code.dim() > 2:
                views[f"{folder}: the whole capsules"] = code.flatten(1)
    truth = [clip.activity for clip in feed.data.clips]
    sessions = [clip.group for clip in feed.data.clips]
    rows = []
    for name, view in views.items():
        points = view.double().numpy()
        found = ClusterScores.of(truth, KMeans(9, n_init=10, random_state=0).fit_predict(points))
        probe = LogisticRegression(max_iter=1_000)
        right = cross_val_score(probe, scale(points), truth, groups=sessions, cv=GroupKFold(4))
        figures = found.accuracy, found.nmi, 100 * np.mean(right)
        rows.append([name, str(points.shape[1]), *map(figure, figures)])
    print(table(["", "numbers", "k-means CA", "NMI", "probe's accuracy"], rows))


if __name__ == "__main__":
    main()
