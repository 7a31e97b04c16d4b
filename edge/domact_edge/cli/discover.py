from pathlib import Path
from typing import Annotated

import typer

from domact_edge.cli import console, settings
from domact_edge.cli.names import New, meant_name
from domact_edge.control import requests
from domact_edge.control.client import Client

COLUMNS = {
    "cluster": "{id}",
    "name": "{name}",
    "sounds like": "{likeliest_activity} {agreement:.0%}",
    "share": "{share:.1%}",
    "direction": "{direction_deg}",
    "usual hours": "{usual_hours}",
}


def discover(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Recordings or folders. [default: the journal]")
    ] = None,
    clusters: Annotated[
        int | None, typer.Option(min=2, help="How many. [default: it chooses]")
    ] = None,
    name: Annotated[
        tuple[int, str] | None,
        typer.Option(metavar="ID NAME", help="Name a cluster, which teaches it; '' unnames it."),
    ] = None,
    occupied: settings.Occupied = None,
    new: New = False,
    listing: Annotated[bool, typer.Option("--list", help="Show the clusters.")] = False,
    array: settings.Array = None,
    state_dir: settings.StateDir = None,
    model: settings.Model = None,
    runtime: settings.Runtime = "auto",
    sound_model: settings.SoundModel = None,
    as_json: settings.Json = False,
    room: settings.Room = None,
    config: settings.Config = None,
) -> None:
    """Find the home's own clusters of sound, without labels."""
    if bool(paths or clusters) + bool(name) + listing > 1:
        raise typer.BadParameter("--name and --list each stand alone.")
    client = Client(state_dir, model, runtime, sound_model)
    if not paths:
        client.require_home()
    if name:
        meant = meant_name(client, "activity", name[1], new)
        console.say(client.ask(requests.NameCluster(name[0], meant, occupied)), as_json)
    elif listing:
        console.list_rows(client.ask(requests.ListClusters()).details["clusters"], as_json, COLUMNS)
    else:
        _find(client, paths or [], requests.Discover(clusters).clusters, array, as_json)


def _find(
    client: Client, paths: list[Path], count: int | None, array: str | None, as_json: bool
) -> None:
    from domact_edge.adaptation import discovery
    from domact_edge.audio.files import find_recordings
    from domact_edge.audio.profiles import load_profile
    from domact_edge.pipeline.file_reader import FileReader
    from domact_edge.pipeline.from_files import samples_from

    files = [file for path in paths for file in find_recordings(path)]
    learner = client.read()
    bundle, erasures = learner.bundle.id, learner.home.state.erasures
    reader = (
        FileReader(learner.listener(), load_profile(array) if array else None) if files else None
    )
    samples, examples = (
        samples_from(reader, files) if reader else (learner.home.journal.sample(bundle), [])
    )
    reply = client.ask(
        requests.AdoptClusters(
            bundle, erasures, discovery.discover(samples, count), examples, count
        )
    )
    console.list_rows(reply.details["clusters"], as_json, COLUMNS)
    raise typer.Exit(int(bool(reader and reader.skipped)))
