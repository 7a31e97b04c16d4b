from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from domact_edge.cli import settings, talk
from domact_edge.control.client import Client
from domact_edge.core.errors import DomactError

COLUMNS = {
    "lesson": "{id}",
    "activity": "{activity}",
    "occupied": "{occupied}",
    "from": "{kind}",
    "windows": "{windows}",
    "taught": "{taught}",
}


def teach(
    folder: Annotated[Path | None, typer.Argument(help="Learn from FOLDER/ACTIVITY/*.")] = None,
    activity: Annotated[str | None, typer.Option(help="What goes on now; any name.")] = None,
    minutes: Annotated[float, typer.Option(help="How long to learn it for.")] = 2,
    last: Annotated[
        float | None,
        typer.Option(parser=talk.minutes_of, metavar="20m", help="It is what has just gone on."),
    ] = None,
    occupied: settings.Occupied = None,
    stop: Annotated[bool, typer.Option("--stop", help="End the lesson under way.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Forget the latest lesson.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="Show the lessons.")] = False,
    array: settings.Array = None,
    state_dir: settings.StateDir = None,
    model: settings.Model = None,
    runtime: settings.Runtime = "auto",
    as_json: settings.Json = False,
    config: settings.Config = None,
) -> None:
    """Teach this home an activity: live, from the recent past, or from recordings."""
    if (folder is not None or activity is not None) + stop + undo + listing != 1:
        raise typer.BadParameter("give one of FOLDER, --activity, --stop, --undo and --list.")
    if last is not None and (folder or activity is None):
        raise typer.BadParameter("--last goes with --activity alone.")
    client = Client(state_dir, model, runtime)
    if folder is not None:
        _teach_folder(client, folder, activity, occupied, array, as_json)
    elif listing:
        lessons = client.require_home().ask("lessons")["lessons"]
        for lesson in lessons:
            lesson["taught"] = f"{datetime.fromtimestamp(lesson['epoch_s']):%Y-%m-%d %H:%M}"
        talk.list_rows(lessons, as_json, COLUMNS)
    elif undo:
        talk.say(client.require_home().ask("forget_lesson"), as_json)
    elif stop:
        talk.say(client.ask_daemon("stop_teaching"), as_json)
    else:
        op, span = ("teach", minutes) if last is None else ("teach_recent", last)
        talk.say(client.ask_daemon(op, activity=activity, minutes=span, occupied=occupied), as_json)


def _teach_folder(
    client: Client,
    folder: Path,
    activity: str | None,
    occupied: bool | None,
    array: str | None,
    as_json: bool,
) -> None:
    from domact_edge.audio.profiles import load_profile
    from domact_edge.file_reader import FileReader
    from domact_edge.from_files import lesson_from, lessons_in
    from domact_edge.listener import Listener

    home = client.read_home()
    reader = FileReader(Listener(home), load_profile(array) if array else None)
    silent = []
    for name, files in lessons_in(folder, activity, list(home.activities)).items():
        if examples := lesson_from(reader, files):
            talk.say(
                client.ask("learn", activity=name, examples=examples, occupied=occupied), as_json
            )
        else:
            silent.append(name)
    if silent:
        raise DomactError(f"found no sound to learn {', '.join(silent)} from; check the recordings")
    raise typer.Exit(int(reader.skipped > 0))
