from pathlib import Path
from typing import Annotated

import typer

from domact_training.cli import options


def reproduce(
    data: options.Data,
    out: Annotated[
        Path, typer.Option(help="Folder for the results. Run again, it goes on where it stopped.")
    ] = Path("reproduction"),
    folds: Annotated[
        str, typer.Option(metavar="1,2", help="Test the classifiers on these. [default: each]")
    ] = "",
    width: options.Width = 1,
    epochs: Annotated[
        int | None, typer.Option(min=1, help="For each classifier. [default: 30]")
    ] = None,
    cluster_epochs: Annotated[
        int | None,
        typer.Option(min=1, help="Of pretraining, and at most as many joint. [default: 100, 2000]"),
    ] = None,
    seeds: Annotated[
        int, typer.Option(min=1, help="Fit each clustering so many times, counting up from --seed.")
    ] = 3,
    shuffle_and_mix: options.ShuffleAndMix = False,
    seed: options.Seed = 0,
    devices: options.Devices = 1,
    machines: options.Machines = 1,
    workers: options.Workers = None,
) -> None:
    """Train every method of both papers, and write their tables and plots."""
    from domact_training.fitting.hardware import launch
    from domact_training.fitting.loop import Run
    from domact_training.papers.experiments import Budget
    from domact_training.papers.reproduce import PAGE, reproduce

    run = Run(launch(devices, machines), out, seed, workers)
    budget = Budget(width, epochs, cluster_epochs, shuffle_and_mix)
    reproduce(data, options.split(folds), seeds, budget, run)
    run.fabric.print(f"wrote {out / PAGE}")
