from pathlib import Path
from typing import Annotated

import typer

from domact_edge.core.names import fold_name
from domact_training.cli import options

FLAC_CHANNELS = 8


def simulate(
    sounds: options.Data,
    out: Annotated[Path, typer.Option(help="A new folder for the scenes.")],
    scenes: Annotated[int, typer.Option(min=1, help="How many scenes of 10 s.")] = 1800,
    microphones: Annotated[
        str, typer.Option(metavar="1,2,4", help="Each room has one of these numbers.")
    ] = "4",
    plain: Annotated[
        bool,
        typer.Option("--plain", help="Only a good array across a room: nothing dry or distorted."),
    ] = False,
    activities: Annotated[
        str,
        typer.Option(
            metavar="A,B,B", help="Only these take turns; name one twice for twice the scenes."
        ),
    ] = "",
    with_tv: Annotated[
        bool, typer.Option("--with-tv", help="Put the TV behind every hands-on activity.")
    ] = False,
    dcase: Annotated[
        bool, typer.Option("--dcase", help="Lay the files out as DCASE 2018 Task 5 does.")
    ] = False,
    one_house: Annotated[
        bool,
        typer.Option(
            "--one-house",
            help="Imitate DCASE 2018 Task 5: one room, four arrays, its classes and its layout.",
        ),
    ] = False,
    responses: Annotated[
        Path | None,
        typer.Option(help="Measured impulse responses, in the subfolders room and loudspeaker."),
    ] = None,
    folds: options.Folds = "",
    without_sets: Annotated[
        str, typer.Option(metavar="A,B", help="Leave out these data sets.", show_default=False)
    ] = "",
    seed: options.Seed = 0,
    workers: options.Workers = None,
) -> None:
    """Play labelled sounds in simulated rooms, to simulated microphones."""
    from domact_training.data.datasets import read_clips
    from domact_training.simulation.one_house import simulate_one_house
    from domact_training.simulation.responses import MeasuredResponses
    from domact_training.simulation.simulate import Simulation, simulate

    counts = [int(word) if word.isdecimal() else 0 for word in options.split(microphones)]
    if not counts or not all(1 <= count <= FLAC_CHANNELS for count in counts):
        raise typer.BadParameter(
            f"give numbers from 1 to {FLAC_CHANNELS}.", param_hint="--microphones"
        )
    if one_house and counts != [4]:
        raise typer.BadParameter(
            "the arrays of --one-house have 4; leave this out.", param_hint="--microphones"
        )
    if one_house and responses:
        raise typer.BadParameter(
            "--one-house has a room of its own; leave this out.", param_hint="--responses"
        )
    if one_house and (activities or with_tv):
        raise typer.BadParameter(
            "--one-house has its own days; leave out --activities and --with-tv."
        )
    clips = read_clips(sounds, options.split(folds), options.split(without_sets))
    if one_house:
        written = simulate_one_house(clips, out, scenes, seed, workers)
    else:
        measured = MeasuredResponses.read(responses) if responses else MeasuredResponses()
        turns = [fold_name(name) for name in activities.split(",") if name.strip()]
        settings = Simulation(scenes, counts, plain, dcase, seed, measured, turns, with_tv)
        written = simulate(clips, out, settings, workers)
    print(f"wrote {len(written)} scenes to {out}")
