"""`domact-quantize`."""

from pathlib import Path
from typing import Annotated

import typer

from domact_edge.cli.runner import new_app, run_app
from domact_training.cli import options

app = new_app()


@app.command()
def quantize(
    classifier: Annotated[Path, typer.Option(help="What `domact-train classifier` wrote.")],
    clusters: Annotated[Path, typer.Option(help="What `domact-train clusters` wrote.")],
    data: Annotated[Path, typer.Option(help="Recordings to calibrate and check on.")],
    out: Annotated[Path, typer.Option(help="Folder for the bundle, which takes its name.")],
    folds: options.Folds = "",
    least_agreement: Annotated[
        float,
        typer.Option(min=0, max=100, help="Refuse if INT8 and float agree on fewer per cent."),
    ] = 90.0,
    data_credits: Annotated[
        str, typer.Option("--credits", help="Credits and licence of the training data.")
    ] = "",
    workers: options.Workers = None,
) -> None:
    """Turn two checkpoints into an INT8 bundle for `domact-edge --model`."""
    from domact_quantize.bundling import write_bundle
    from domact_training.data.clips import read_clips

    clips = read_clips(data, options.split(folds))
    manifest = write_bundle(
        classifier, clusters, clips, out, least_agreement, data_credits, workers
    )
    for name, score in manifest.scores.items():
        print(f"{name}: {score}%")
    size_mb = sum((out / file).stat().st_size for file in manifest.checksums) / 1e6
    print(f"wrote the bundle to {out} ({size_mb:.2f} MB)")


def main() -> None:
    run_app(app, "domact-quantize")
