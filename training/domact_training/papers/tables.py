"""Both papers' tables as one Markdown page, with the published figures beside ours."""

import json
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import numpy as np

from domact_training.papers.experiments import (
    RESULT,
    classifier_folder,
    clusters_folder,
    read_curves,
)
from domact_training.papers.published import CLASSIFIERS, CLUSTERINGS
from domact_training.scores import ClassifierScores, figure, table

TRAINING_HEADS = "epochs", "late fall of the loss", "CPU minutes"

Result = dict[str, Any]


def classification(out: Path, folds: Sequence[str]) -> dict[str, list[Result]]:
    """By title, a result for each fold."""
    return {
        row.title: [_read(classifier_folder(out, row, fold)) for fold in folds]
        for row in CLASSIFIERS
    }


def summed_confusion(results: Sequence[Result]) -> tuple[list[str], list[list[int]]]:
    by_fold = [ClassifierScores(**result["scores"]) for result in results]
    labels = sorted({label for scores in by_fold for label in scores.labels})
    total = np.zeros((len(labels), len(labels)), int)
    for scores in by_fold:
        places = [labels.index(label) for label in scores.labels]
        total[np.ix_(places, places)] += scores.confusion
    return labels, total.tolist()


def page(out: Path, folds: Sequence[str], seeds: Sequence[int], about: str) -> str:
    """Return the page for the results in `out`."""
    classified = classification(out, folds)
    clustered = {
        row.title: [_read(clusters_folder(out, row.preset, seed)) for seed in seeds]
        for row in CLUSTERINGS
    }
    results = [each for some in (clustered | classified).values() for each in some]
    hardware = ", ".join(sorted({result["hardware"] for result in results}))
    sections = [
        "# Both papers' tables",
        f"{about} Hardware: {hardware}. Training took {_minutes(results, 'cpu_seconds')} minutes "
        f"of CPU time in the first process, and {_minutes(results, 'seconds')} on the clock.",
        '"Published" figures are the authors\', on the SINS recordings. "Ours" are on this data.',
        "The late fall of the loss compares the last tenth of the epochs with the tenth before; "
        "for an autoencoder, of its pretraining. Near 0, the method has levelled off.",
        "## Classification (Ezra et al.)",
        f"Macro F1, as the mean over the folds {', '.join(folds)}.",
        _macro_f1_table(classified, folds),
        "F1 by class: ours, and in brackets the published.",
        _class_f1_table(classified),
        "![Confusion matrices](confusion.png)",
        "## Clustering (Lin et al.)",
        "Fitted without labels on all the clips, and scored on the same. Ours are the mean ± the "
        f"standard deviation over the seeds {', '.join(map(str, seeds))}.",
        _clustering_table(clustered),
        "Recall by class, as the mean over the seeds.",
        _recall_table(clustered),
        "![t-SNE of each method's embedding](t-sne.png)",
        "![Training curves](curves.png)",
    ]
    return "\n\n".join(sections) + "\n"


def _macro_f1_table(classified: dict[str, list[Result]], folds: Sequence[str]) -> str:
    rows = []
    for row, results in zip(CLASSIFIERS, classified.values(), strict=True):
        by_fold = _scores(results, "macro_f1")
        ours = figure(mean(by_fold)), *map(figure, by_fold)
        rows.append([row.title, figure(row.macro_f1, 2), *ours, *_training(results)])
    heads = ["method", "published", "ours", *(f"fold {fold}" for fold in folds), *TRAINING_HEADS]
    return table(heads, rows)


def _class_f1_table(classified: dict[str, list[Result]]) -> str:
    f1 = {title: [each["scores"]["f1"] for each in some] for title, some in classified.items()}
    rows = []
    for label in sorted({label for by_fold in f1.values() for fold in by_fold for label in fold}):
        cells = [label]
        for row in CLASSIFIERS:
            ours = figure(mean(fold[label] for fold in f1[row.title] if label in fold))
            published = figure(row.f1_of(label), 2)
            cells.append(f"{ours} ({published})" if published else ours)
        rows.append(cells)
    return table(["class", *f1], rows)


def _clustering_table(clustered: dict[str, list[Result]]) -> str:
    heads = ["method", "CA, ours", "NMI, ours", "CA, published", "NMI, published"]
    rows = [
        [
            row.title,
            *(mean_and_spread(_scores(results, key)) for key in ("accuracy", "nmi")),
            *(figure(published, 2) for published in (row.accuracy, row.nmi)),
            f"{min(_scores(results, 'clusters'))}; {max(_scores(results, 'largest')):.0f}%",
            *_training(results),
        ]
        for row, results in zip(CLUSTERINGS, clustered.values(), strict=True)
    ]
    return table([*heads, "fewest clusters; largest", *TRAINING_HEADS], rows)


def _recall_table(clustered: dict[str, list[Result]]) -> str:
    recalls = [_scores(results, "recall") for results in clustered.values()]
    rows = [
        [label, *(figure(mean(each.get(label, 0) for each in by_seed)) for by_seed in recalls)]
        for label in recalls[0][0]
    ]
    return table(["class", *clustered], rows)


def mean_and_spread(values: Sequence[float]) -> str:
    """Format the mean, and for several values their sample standard deviation."""
    return figure(mean(values)) + (f" ± {figure(stdev(values))}" if len(values) > 1 else "")


def late_fall(curves: Sequence[dict[str, float]]) -> float | None:
    """Return by how many per cent the last tenth of the epochs has less loss than the tenth before.

    Epochs with the joint loss do not count, since that loss has another term.
    """
    joint = max(sum("changed" in row for row in curves) - 1, 0)  # the first ends the pretraining
    losses = [row["loss"] for row in curves[: len(curves) - joint]]
    if len(losses) < 2:
        return None
    tenth = max(len(losses) // 10, 1)
    return 100 * (1 - sum(losses[-tenth:]) / sum(losses[-2 * tenth : -tenth]))


def _training(results: Sequence[Result]) -> list[str]:
    epochs = sorted({len(result["curves"]) for result in results} - {0})
    falls = [fall for each in results if (fall := late_fall(each["curves"])) is not None]
    return [
        " to ".join(map(str, epochs[:1] + epochs[1:][-1:])),
        f"{mean(falls):.1f}%" if falls else "",
        _minutes(results, "cpu_seconds"),
    ]


def _scores(results: Sequence[Result], key: str) -> list[Any]:
    return [result["scores"][key] for result in results]


def _minutes(results: Sequence[Result], key: str) -> str:
    return figure(sum(result.get(key, 0) for result in results) / 60)


def _read(folder: Path) -> Result:
    result: Result = json.loads((folder / RESULT).read_bytes())
    return result | {"curves": read_curves(folder)}
