"""Both papers' tables as one Markdown page, with the published figures beside ours."""

import json
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from domact_training.papers.experiments import RESULT, classifier_folder, clusters_folder
from domact_training.papers.published import CLASSIFIERS, CLUSTERINGS
from domact_training.scores import ClassifierScores, figure, table

Result = dict[str, Any]


def classification(out: Path, folds: Sequence[str]) -> dict[str, list[Result]]:
    """By title, a result for each fold."""
    return {
        row.title: [_read(classifier_folder(out, row.preset, fold)) for fold in folds]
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


def page(out: Path, folds: Sequence[str], about: str) -> str:
    classified = classification(out, folds)
    clustered = {row.title: _read(clusters_folder(out, row.preset)) for row in CLUSTERINGS}
    results = [*clustered.values(), *(each for some in classified.values() for each in some)]
    hardware = ", ".join(sorted({result["hardware"] for result in results}))
    sections = [
        "# Both papers' tables",
        f"{about} Hardware: {hardware}. Training took {_minutes(results, 'cpu_seconds')} minutes "
        f"of CPU time in the first process, and {_minutes(results, 'seconds')} on the clock.",
        '"Published" figures are the authors\', on the SINS recordings. "Ours" are on this data.',
        "## Classification (Ezra et al.)",
        f"Macro F1, as the mean over the folds {', '.join(folds)}.",
        _macro_f1_table(classified),
        "F1 by class: ours, and in brackets the published.",
        _class_f1_table(classified),
        "![Confusion matrices](confusion.png)",
        "## Clustering (Lin et al.)",
        "Fitted without labels on all the clips, and scored on the same.",
        _clustering_table(clustered),
        "Recall by class.",
        _recall_table(clustered),
        "![t-SNE of each method's embedding](t-sne.png)",
        "![Training curves](curves.png)",
    ]
    return "\n\n".join(sections) + "\n"


def _macro_f1_table(classified: dict[str, list[Result]]) -> str:
    rows = [
        [
            row.title,
            figure(mean(each["scores"]["macro_f1"] for each in classified[row.title])),
            figure(row.macro_f1, 2),
            _minutes(classified[row.title], "cpu_seconds"),
        ]
        for row in CLASSIFIERS
    ]
    return table(["method", "ours", "published", "CPU minutes"], rows)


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


def _clustering_table(clustered: dict[str, Result]) -> str:
    heads = ["method", "CA, ours", "NMI, ours", "CA, published", "NMI, published"]
    rows = [
        [
            row.title,
            *(figure(result["scores"][key]) for key in ("accuracy", "nmi")),
            *(figure(published, 2) for published in (row.accuracy, row.nmi)),
            "{clusters}; {largest:.0f}%".format(**result["scores"]),
            str(result.get("epochs", "")),
            _minutes([result], "cpu_seconds"),
        ]
        for row, result in zip(CLUSTERINGS, clustered.values(), strict=True)
    ]
    return table([*heads, "clusters; largest", "epochs", "CPU minutes"], rows)


def _recall_table(clustered: dict[str, Result]) -> str:
    recalls = [result["scores"]["recall"] for result in clustered.values()]
    rows = [[label, *(figure(each.get(label)) for each in recalls)] for label in recalls[0]]
    return table(["class", *clustered], rows)


def _minutes(results: Sequence[Result], key: str) -> str:
    return figure(sum(result.get(key, 0) for result in results) / 60)


def _read(folder: Path) -> Result:
    result: Result = json.loads((folder / RESULT).read_bytes())
    return result
