import typer

from domact_training.cli import options


def clusters(
    data: options.SeveralData,
    out: options.Checkpoint,
    preset: options.Preset = None,
    start: options.Start = None,
    folds: options.Folds = "",
    epochs: options.Epochs = None,
    width: options.Width = 1,
    seed: options.Seed = 0,
    devices: options.Devices = 1,
    machines: options.Machines = 1,
    workers: options.Workers = None,
) -> None:
    """Fit the capsule autoencoder (CCAN) that clusters recordings. It never sees a label."""
    if start and width != 1:
        raise typer.BadParameter("--from keeps its network, so leave out --width.")
    from domact_training.data.datasets import read_clips
    from domact_training.recipes import read_recipe

    recipe = read_recipe("clusters", preset or "starter")
    recipe = recipe.changed(width, pretraining_epochs=epochs, epochs=epochs)
    clips = [clip for source in data for clip in read_clips(source, options.split(folds))]

    from domact_training.checkpoints import load_checkpoint
    from domact_training.fitting.fit import fit_clusters
    from domact_training.fitting.hardware import launch
    from domact_training.fitting.loop import Run

    trained = load_checkpoint(start, "clusters") if start else None
    run = Run(launch(devices, machines), out, seed, workers)
    fit_clusters(clips, recipe, run, trained)
    run.fabric.print(f"wrote the clustering model to {out}")
