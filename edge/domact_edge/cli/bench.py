from pathlib import Path
from typing import Annotated

import typer

from domact_edge.audio.format import MAX_CHANNELS
from domact_edge.cli import settings


def bench(
    microphones: Annotated[int, typer.Option(min=1, max=MAX_CHANNELS)] = 4,
    repeats: Annotated[int, typer.Option(min=1, max=100_000, help="Runs of each stage.")] = 50,
    yamnet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Time this yamnet.tflite beside domact.")
    ] = None,
    hop: settings.Hop = 10.0,
    state_dir: settings.StateDir = None,
    model: settings.Model = None,
    runtime: settings.Runtime = "auto",
    sound_model: settings.SoundModel = None,
    as_json: settings.Json = False,
    room: settings.Room = None,
    config: settings.Config = None,
) -> None:
    """Time each stage on this board, on synthetic sound, and say whether it keeps up."""
    import json

    from domact_edge.diagnostics.bench import bench
    from domact_edge.models.bundle import STARTER, Bundle, named_bundle
    from domact_edge.storage.sound_model import find_sound_model
    from domact_edge.views.bench import render_bench

    bundle = Bundle(named_bundle(model or STARTER))
    result = bench(
        bundle, runtime, find_sound_model(sound_model, state_dir), microphones, repeats, hop, yamnet
    )
    print(json.dumps(result) if as_json else render_bench(result))
    raise typer.Exit(int(not result["keeps_up"] or result["matches_reference"] is False))
