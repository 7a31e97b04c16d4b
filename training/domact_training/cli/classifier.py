from pathlib import Path
from typing import Annotated

import typer

from domact_training.cli import options


def classifier(
    data: options.SeveralData,
    out: options.Checkpoint,
    preset: options.Preset = None,
    start: options.Start = None,
    all_layers: Annotated[
        bool, typer.Option("--all-layers", help="Fine-tune all of it; needs every label's sound.")
    ] = False,
    teacher: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            help="Distil from a Whisper model: its name on the Hugging Face hub, or its folder.",
        ),
    ] = None,
    teacher_hears: Annotated[
        list[Path] | None,
        typer.Option(metavar="DATA", help="Run the teacher only on this one of DATA; repeatable."),
    ] = None,
    folds: options.Folds = "",
    epochs: options.Epochs = None,
    width: options.Width = 1,
    balance: Annotated[
        bool | None,
        typer.Option(help="Draw every label equally often. [default: as the preset]"),
    ] = None,
    shuffle_and_mix: options.ShuffleAndMix = False,
    seed: options.Seed = 0,
    devices: options.Devices = 1,
    machines: options.Machines = 1,
    workers: options.Workers = None,
) -> None:
    """Fit the activity classifier on labelled recordings."""
    if (all_layers and not start) or (start and width != 1):
        raise typer.BadParameter("--all-layers goes with --from, and --width without it.")
    if teacher_hears and not (teacher and set(teacher_hears) <= set(data)):
        raise typer.BadParameter("--teacher-hears goes with --teacher, and names one of DATA.")
    from domact_training.data.datasets import read_clips
    from domact_training.recipes import read_recipe

    recipe = read_recipe("classifier", preset or ("fine-tune" if start else "starter"))
    recipe = recipe.changed(width, shuffle_and_mix, epochs=epochs, balance=balance)
    clips_of = {source: read_clips(source, options.split(folds)) for source in data}
    clips = [clip for source in data for clip in clips_of[source]]
    heard = [clip for source in teacher_hears or data for clip in clips_of[source]]

    from domact_training.checkpoints import load_checkpoint
    from domact_training.fitting.fit import Teacher, fit_classifier
    from domact_training.fitting.hardware import launch
    from domact_training.fitting.loop import Run

    trained = load_checkpoint(start, "classifier") if start else None
    run = Run(launch(devices, machines), out, seed, workers)
    fit_classifier(
        clips, recipe, run, trained, all_layers, Teacher(teacher, heard) if teacher else None
    )
    run.fabric.print(f"wrote the classifier to {out}")
