"""The pictures beside the tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from domact_training.papers import experiments, tables
from domact_training.papers.published import CLASSIFIERS, CLUSTERINGS

PERPLEXITY = 30


def draw_all(out: Path, folds: Sequence[str], seed: int) -> None:
    """Draw the confusions of all folds, and the rest for the first fold and this seed."""
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 8}):  # labels stay text
        _confusions(out, folds).savefig(out / "confusion.png")
        _embeddings(out, seed).savefig(out / "t-sne.png")
        _curves(out, folds[0], seed).savefig(out / "curves.png")


def _panels() -> tuple[Figure, list[Any]]:
    figure = Figure((13, 8.4), layout="constrained")
    return figure, list(figure.subplots(2, 3).flat)


def _confusions(out: Path, folds: Sequence[str]) -> Figure:
    figure, panels = _panels()
    for title, results in tables.classification(out, folds).items():
        labels, counts = tables.summed_confusion(results)
        shares = 100 * np.array(counts) / np.sum(counts, axis=1, keepdims=True).clip(1)
        panel = panels.pop(0)
        panel.imshow(shares, cmap="Blues", vmin=0, vmax=100)
        for row, column in np.argwhere(shares >= 0.5):
            share = shares[row, column]
            colour = "white" if share > 55 else "black"
            panel.text(column, row, f"{share:.0f}", ha="center", va="center", color=colour)
        panel.set_xticks(range(len(labels)), labels, rotation=45, ha="right")
        panel.set_yticks(range(len(labels)), labels)
        panel.set(title=f"{title}: per cent of each row", xlabel="answer", ylabel="truth")
    return figure


def _embeddings(out: Path, seed: int) -> Figure:
    figure, panels = _panels()
    for panel, row in zip(panels, CLUSTERINGS, strict=True):
        folder = experiments.clusters_folder(out, row.preset, seed)
        pictured = np.load(folder / experiments.PICTURED)
        labels = pictured["labels"]
        t_sne = TSNE(perplexity=min(PERPLEXITY, len(labels) / 3), init="random", random_state=0)
        points = t_sne.fit_transform(pictured["embeddings"])
        for label in sorted(set(labels)):
            panel.scatter(*points[labels == label].T, s=4, label=label)
        panel.set(title=row.title, xticks=[], yticks=[])
    handles, names = panels[0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside right upper", markerscale=3)
    return figure


def _curves(out: Path, fold: str, seed: int) -> Figure:
    figure = Figure((13, 4.2), layout="constrained")
    folders = {
        f"classifiers, fold {fold}": {
            row.title: experiments.classifier_folder(out, row, fold) for row in CLASSIFIERS
        },
        f"autoencoders, seed {seed}": {
            row.title: experiments.clusters_folder(out, row.preset, seed) for row in CLUSTERINGS
        },
    }
    for panel, (title, methods) in zip(figure.subplots(1, 2), folders.items(), strict=True):
        for method, folder in methods.items():
            if curves := experiments.read_curves(folder):
                panel.plot(
                    *([row[key] for row in curves] for key in ("epoch", "loss")), label=method
                )
        panel.set(title=title, xlabel="epoch", ylabel="training loss")
        panel.legend()
    return figure
