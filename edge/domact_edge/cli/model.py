from pathlib import Path
from typing import Annotated, Literal

import typer

from domact_edge.cli import console, settings
from domact_edge.control import requests
from domact_edge.control.client import Client
from domact_edge.core.errors import DomactError

COLUMNS = {
    "activity": "{activity}",
    "windows": "{windows}",
    "right now": "{current:.0%}",
    "right with it": "{offered:.0%}",
}


def model(
    action: Annotated[
        Literal["show", "try", "use", "revert", "fetch"],
        typer.Argument(help="`try` compares bundles; `use` also switches; `fetch` downloads."),
    ] = "show",
    bundle: Annotated[
        Path | None, typer.Argument(help="What domact-quantize wrote, or `starter`.")
    ] = None,
    clips: Annotated[
        Path | None,
        typer.Option(help="A folder for each activity. [default: recordings, else lessons]"),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Use it even if it does worse.")] = False,
    mirror: settings.Mirror = None,
    array: settings.Array = None,
    state_dir: settings.StateDir = None,
    model: settings.Model = None,
    runtime: settings.Runtime = "auto",
    sound_model: settings.SoundModel = None,
    as_json: settings.Json = False,
    room: settings.Room = None,
    config: settings.Config = None,
) -> None:
    """Show, try, switch or revert the home's bundle, or fetch the sound model."""
    if (bundle is None) != (action in ("show", "revert", "fetch")):
        raise typer.BadParameter("`try` and `use` take a bundle; the others take none.")
    if action == "fetch":
        _fetch(state_dir, mirror, as_json)
        return
    client = Client(state_dir, model, runtime, sound_model)
    if bundle is None:
        reply = client.ask(requests.ShowModel() if action == "show" else requests.RevertBundle())
        console.say(reply, as_json, f": {', '.join(reply.details['labels'])}")
        return
    from dataclasses import asdict

    from domact_edge.audio.profiles import load_profile
    from domact_edge.core.names import find_name
    from domact_edge.pipeline.comparison import compare, is_worse
    from domact_edge.pipeline.learner import Learner
    from domact_edge.storage.bundles import staged
    from domact_edge.storage.home import Home

    current = own = client.read()
    offered = Learner(Home(), bundle, runtime, own.sound_model_setting)
    if objection := own.home.bundles.objection_to(offered.bundle):
        if action == "use":
            raise DomactError(objection)
        console.note("it cannot read this home's lessons, so both are compared without them")
        current = Learner(Home(), own.bundle.folder, runtime, own.sound_model_setting)
    else:
        offered = Learner(own.home, bundle, runtime, own.sound_model_setting)
    if clips is None and (recordings := own.home.recordings) and recordings.activities():
        clips = recordings.folder
    rows = compare(current, offered, clips, load_profile(array) if array else None)
    console.list_rows([asdict(row) for row in rows], as_json, COLUMNS)
    console.note(
        "a model that trained on these windows looks better here than it is"
        if rows
        else "there is nothing to compare on; give --clips, or `record` some"
    )
    if rows and clips and current.home.lessons.all():
        console.note("both count the home's lessons, so clips that were taught flatter both")
    if lost := [each for each in own.labels if not find_name(each, offered.labels)]:
        console.note(f"it does not know {', '.join(lost)}")
    if action == "use":
        if is_worse(rows) and not force:
            raise DomactError("it does worse than the bundle in use, which stays; or give --force")
        with staged(client.folder, offered.bundle) as copy:
            console.say(client.ask(requests.UseBundle(f"{copy.parent.name}/{copy.name}")), as_json)


def _fetch(folder: Path | None, mirror: str | None, as_json: bool) -> None:
    from domact_edge.install.download import fetch_sound_model
    from domact_edge.storage.layout import default_folder
    from domact_edge.storage.rooms import HOMES

    # Every room finds a model in the usual home.
    file = fetch_sound_model(
        default_folder() if not folder or folder.parent == HOMES else folder, mirror
    )
    message = f"the sound model is in {file}; a running domact takes it up when it restarts"
    console.say(requests.Reply(message, {"file": str(file)}), as_json)
