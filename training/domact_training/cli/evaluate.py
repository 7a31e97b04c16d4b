from pathlib import Path
from typing import Annotated

import typer

from domact_edge.cli import settings
from domact_training.cli import options


def evaluate(
    model: Annotated[Path, typer.Argument(help="A checkpoint, a bundle, or `starter`.")],
    data: options.Data,
    folds: options.Folds = "",
    runtime: settings.Runtime = "auto",
    as_json: settings.Json = False,
    workers: options.Workers = None,
) -> None:
    """Score a model on labelled recordings."""
    import json
    from dataclasses import asdict

    from domact_edge.models.bundle import named_bundle
    from domact_training.data.datasets import read_clips
    from domact_training.evaluation import evaluate

    clips = read_clips(data, options.split(folds))
    for kind, scores in evaluate(named_bundle(model), clips, runtime, workers).items():
        print(json.dumps({"model": kind, **asdict(scores)}) if as_json else f"{kind}: {scores}\n")
