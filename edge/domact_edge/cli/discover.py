from pathlib import Path
from typing import Annotated

import typer

from domact_edge.cli import settings, talk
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
    listing: Annotated[bool, typer.Option("--list", help="Show the clusters.")] = False,
    array: settings.Array = None,
    state_dir: settings.StateDir = None,
    model: settings.Model = None,
    runtime: settings.Runtime = "auto",
    as_json: settings.Json = False,
    config: settings.Config = None,
) -> None:
    """Find the home's own clusters of sound, without labels."""
    if bool(paths or clusters) + bool(name) + listing > 1:
        raise typer.BadParameter("--name and --list each stand alone.")
    client = Client(state_dir, model, runtime)
    if not paths:
        client.require_home()
    if name:
        talk.say(client.ask("name", cluster=name[0], name=name[1], occupied=occupied), as_json)
    elif listing:
        talk.list_rows(client.ask("clusters")["clusters"], as_json, COLUMNS)
    else:
        _find(client, paths or [], clusters, array, as_json)


def _find(
    client: Client, paths: list[Path], count: int | None, array: str | None, as_json: bool
) -> None:
    from dataclasses import asdict

    from domact_edge.audio.files import find_recordings
    from domact_edge.audio.profiles import load_profile
    from domact_edge.file_reader import FileReader
    from domact_edge.from_files import samples_from
    from domact_edge.home import discovery
    from domact_edge.home.clustering import MOST_ASKED
    from domact_edge.listener import Listener

    if count and count > MOST_ASKED:
        raise typer.BadParameter(f"ask for at most {MOST_ASKED} clusters.")
    files = [file for path in paths for file in find_recordings(path)]
    home = client.read_home()
    reader = FileReader(Listener(home), load_profile(array) if array else None)
    samples, exemplars = (
        samples_from(reader, files) if files else (discovery.sample_journal(home), [])
    )
    found = [asdict(each) for each in discovery.discover(samples, count)]
    reply = client.ask(
        "adopt", bundle=home.examples.bundle, found=found, exemplars=exemplars, count=count
    )
    talk.list_rows(reply["clusters"], as_json, COLUMNS)
    raise typer.Exit(int(reader.skipped > 0))
