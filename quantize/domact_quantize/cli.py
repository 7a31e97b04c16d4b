"""`domact-quantize`."""

import logging
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from domact_edge.cli.runner import new_app, run_app
from domact_edge.cli.settings import a_number
from domact_edge.core.errors import DomactError
from domact_training.cli import options

if TYPE_CHECKING:
    from domact_quantize.bundling import BundleFile, Exporter

app = new_app()


@app.command()
def quantize(
    data: Annotated[Path, typer.Option(help="Recordings to calibrate and check on.")],
    out: Annotated[Path, typer.Option(help="Folder for the bundle, which takes its name.")],
    classifier: Annotated[Path, typer.Option(help="What `domact-train classifier` wrote.")] = Path(
        "starter"
    ),
    clusters: Annotated[Path, typer.Option(help="What `domact-train clusters` wrote.")] = Path(
        "starter"
    ),
    folds: options.Folds = "",
    tflite: Annotated[
        bool | None, typer.Option(help="Write TFLite too. [default: if its extra is installed]")
    ] = None,
    least_agreement: Annotated[
        float,
        typer.Option(
            min=0,
            max=100,
            callback=a_number,
            help="Refuse if INT8 and float agree on fewer per cent.",
        ),
    ] = 90.0,
    most_loss: Annotated[
        float,
        typer.Option(
            min=0, callback=a_number, help="Refuse if INT8 loses more points of macro F1."
        ),
    ] = 2.0,
    data_credits: Annotated[
        str, typer.Option("--credits", help="Credits and licence of the training data.")
    ] = "",
    workers: options.Workers = None,
) -> None:
    """Turn two checkpoints into an INT8 bundle for `domact-edge model use`."""
    from domact_quantize import bundling
    from domact_quantize.checking import Limits
    from domact_training.checkpoints import load_checkpoint
    from domact_training.data.datasets import read_clips

    trained = load_checkpoint(classifier, "classifier"), load_checkpoint(clusters, "clusters")
    clips, exporters = read_clips(data, options.split(folds)), _exporters(tflite)
    out.mkdir(parents=True, exist_ok=True)
    limits = Limits(least_agreement, most_loss)
    files = [
        file
        for each in trained
        for file in bundling.quantize(*each, clips, exporters, limits, workers)
    ]
    bundling.write_bundle(out, trained[0][0], trained[1][0], files, data_credits)
    _report(files)
    print(f"\nwrote the bundle to {out}")


def _exporters(tflite: bool | None) -> list["Exporter"]:
    from domact_quantize.onnx_export import export_onnx
    from domact_quantize.tflite_export import CONVERTER, export_tflite

    if tflite is not False and not find_spec(CONVERTER):
        cure = "for TFLite, on x86-64 and in the checkout, run: pip install '.[tflite]'"
        if tflite:
            raise DomactError(f"litert-torch is missing; {cure}")
        logging.getLogger(__name__).warning("writing only ONNX; %s", cure)
        tflite = False
    return [export_onnx] if tflite is False else [export_onnx, export_tflite]


def _report(files: list["BundleFile"]) -> None:
    from domact_training.scores import figure, table

    rows = [
        [
            file.name,
            figure(len(file.exported.content) / 1e6, 2),
            f"{file.check.agreement}% of {file.check.windows}",
            figure(file.check.float_f1),
            figure(file.check.int8_f1),
        ]
        for file in files
    ]
    print(table(["file", "MB", "same as float", "float F1", "INT8 F1"], rows))
    print("If the model trained on this data, only the difference in F1 means anything.\n")
    for file in files:
        print(f"in float in {file.name}: {', '.join(file.exported.float_operators)}")


def main() -> None:
    run_app(app, "domact-quantize")
