from pathlib import Path
from typing import Annotated, Literal

import typer

from domact_edge.cli import settings, talk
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
        Literal["show", "try", "use", "revert"],
        typer.Argument(help="`try` only compares; `use` compares and switches."),
    ] = "show",
    bundle: Annotated[
        Path | None, typer.Argument(help="What domact-quantize wrote, or `starter`.")
    ] = None,
    clips: Annotated[
        Path | None,
        typer.Option(help="A folder for each activity. [default: recordings, else lessons]"),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Use it even if it does worse.")] = False,
    array: settings.Array = None,
    state_dir: settings.StateDir = None,
    model: settings.Model = None,
    runtime: settings.Runtime = "auto",
    as_json: settings.Json = False,
    config: settings.Config = None,
) -> None:
    """Show, try, switch or revert the home's bundle. What it was taught carries over."""
    if (bundle is None) != (action in ("show", "revert")):
        raise typer.BadParameter("`try` and `use` take a bundle; `show` and `revert` take none.")
    client = Client(state_dir, model, runtime)
    if bundle is None:
        reply = client.ask("model" if action == "show" else "revert_bundle")
        talk.say({**reply, "message": f"{reply['message']}: {', '.join(reply['labels'])}"}, as_json)
        return
    from dataclasses import asdict

    from domact_edge.audio.profiles import load_profile
    from domact_edge.comparison import compare, is_worse
    from domact_edge.core.names import fold_name
    from domact_edge.home.bundles import write_copy
    from domact_edge.home.folder import OFFERED, RECORDINGS
    from domact_edge.home.home import Home

    offered, home = Home(None, bundle, False, runtime), client.read_home()
    if clips is None and any((client.folder / RECORDINGS).glob("*/*.wav")):
        clips = client.folder / RECORDINGS
    rows = compare(home, offered, clips, load_profile(array) if array else None)
    talk.list_rows([asdict(row) for row in rows], as_json, COLUMNS)
    talk.note(
        "a model that trained on these windows looks better here than it is"
        if rows
        else "there is nothing to compare on; give --clips, or `record` some"
    )
    known = {fold_name(label) for label in offered.lessons.labels}
    if lost := [each for each in home.lessons.labels if fold_name(each) not in known]:
        talk.note(f"it does not know {', '.join(lost)}")
    if action == "use":
        if is_worse(rows) and not force:
            raise DomactError("it does worse than the bundle in use, which stays; or give --force")
        write_copy(client.folder / OFFERED, offered.analyser.bundle)
        talk.say(client.ask("use_bundle"), as_json)
