from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from domact_edge.cli import console, settings
from domact_edge.cli.forget import erase
from domact_edge.control import requests
from domact_edge.control.client import Client
from domact_edge.core.errors import DomactError

COLUMNS = {
    "lesson": "{id}",
    "activity": "{name}",
    "occupied": "{occupied}",
    "from": "{kind}",
    "windows": "{windows}",
    "taught": "{taught}",
}


def teach(
    context: typer.Context,
    folder: Annotated[Path | None, typer.Argument(help="Learn from FOLDER/ACTIVITY/*.")] = None,
    activity: Annotated[str | None, typer.Option(help="What goes on now; any name.")] = None,
    sound: Annotated[
        str | None, typer.Option(help="A sound of this home, such as the doorbell or the washer.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(help="How long to learn it for. [default: 2, or 1 for a sound]")
    ] = None,
    last: Annotated[
        float | None,
        typer.Option(parser=console.minutes_of, metavar="20m", help="It is what has just gone on."),
    ] = None,
    occupied: settings.Occupied = None,
    stop: Annotated[bool, typer.Option("--stop", help="End the lesson under way.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back what was last taught.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="Show the lessons.")] = False,
    array: settings.Array = None,
    state_dir: settings.StateDir = None,
    model: settings.Model = None,
    runtime: settings.Runtime = "auto",
    sound_model: settings.SoundModel = None,
    as_json: settings.Json = False,
    room: settings.Room = None,
    config: settings.Config = None,
) -> None:
    """Teach this home an activity or a sound: live, from the past, or from recordings."""
    if (
        folder is not None or activity is not None or sound is not None
    ) + stop + undo + listing != 1:
        raise typer.BadParameter(
            "give one of FOLDER, --activity, --sound, --stop, --undo and --list."
        )
    if activity is not None and sound is not None:
        raise typer.BadParameter("give --activity or --sound, not both.")
    if last is not None and (folder or (activity is None and sound is None)):
        raise typer.BadParameter("--last goes with --activity or --sound alone.")
    client = Client(state_dir, model, runtime, sound_model)
    duration = next(each for each in (last, minutes, 2 if sound is None else 1) if each is not None)
    if folder is not None and sound is not None:
        from domact_edge.audio.profiles import load_profile
        from domact_edge.pipeline.from_files import sound_lesson_from

        taught = sound_lesson_from(folder, load_profile(array) if array else None)
        console.say(
            client.ask(requests.LearnSound(sound, taught.content, taught.summary, occupied)),
            as_json,
        )
    elif folder is not None:
        _teach_folder(client, folder, activity, occupied, array, as_json)
    elif sound is not None:
        of_sound = requests.StartSoundLesson if last is None else requests.TeachRecentSound
        console.say(client.ask(of_sound(sound, duration, occupied)), as_json)
    elif activity is not None:
        kind = requests.StartLesson if last is None else requests.TeachRecent
        console.say(client.ask(kind(activity, duration, occupied)), as_json)
    elif listing:
        lessons = client.require_home().ask(requests.ListLessons()).details["lessons"]
        for lesson in lessons:
            lesson["taught"] = f"{datetime.fromtimestamp(lesson['epoch_s']):%Y-%m-%d %H:%M}"
            if not as_json:
                lesson["name"] = lesson["activity"] or f"{lesson['sound']} (sound)"
        console.list_rows(lessons, as_json, COLUMNS)
    elif undo:
        erase(context, client.require_home(), requests.Undo(), as_json)
    else:
        console.say(client.ask(requests.StopLesson()), as_json)


def _teach_folder(
    client: Client,
    folder: Path,
    activity: str | None,
    occupied: bool | None,
    array: str | None,
    as_json: bool,
) -> None:
    from domact_edge.audio.profiles import load_profile
    from domact_edge.pipeline.file_reader import FileReader
    from domact_edge.pipeline.from_files import lesson_from, lessons_in

    learner, silent, step = client.read(), [], None
    listener = learner.listener()
    reader = FileReader(listener, load_profile(array) if array else None)
    for name, files in lessons_in(folder, activity, list(listener.adaptation.activities)).items():
        if examples := lesson_from(reader, files):
            reply = client.ask(requests.Learn(name, learner.bundle.id, examples, occupied, step))
            step = step or reply.details["lesson"]
            console.say(reply, as_json)
        else:
            silent.append(name)
    if silent:
        raise DomactError(f"found no sound to learn {', '.join(silent)} from; check the recordings")
    raise typer.Exit(int(reader.skipped > 0))
