from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from domact_edge.cli import console, settings
from domact_edge.cli.forget import END_OF_TIME_S, erase
from domact_edge.cli.names import New, meant_name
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
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="It is what went on from then: 18:30.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="And up to then. [default: now]")
    ] = None,
    occupied: settings.Occupied = None,
    new: New = False,
    rename: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="OLD NEW", help="Rename a taught activity or sound."),
    ] = None,
    merge: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="OLD INTO", help="Make one part of another, with its history."),
    ] = None,
    mark: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only set it --occupied or --unoccupied.")
    ] = None,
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
    """Teach this home an activity or a sound: live, from the past, or from recordings.

    Teaching from the past, with --last or --since, also corrects the history.
    """
    teaches = folder is not None or activity is not None or sound is not None
    if (
        teaches + stop + undo + listing + sum(each is not None for each in (rename, merge, mark))
        != 1
    ):
        raise typer.BadParameter(
            "give one of FOLDER, --activity, --sound, --rename, --merge, --mark, --stop, --undo "
            "and --list."
        )
    if activity is not None and sound is not None:
        raise typer.BadParameter("give --activity or --sound, not both.")
    if last is not None and (folder or not teaches or since is not None):
        raise typer.BadParameter("--last goes with --activity or --sound alone.")
    if (since, until) != (None, None) and (folder or activity is None or since is None):
        raise typer.BadParameter("a span takes --activity and --since, and perhaps --until.")
    if mark is not None and occupied is None:
        raise typer.BadParameter("--mark goes with --occupied or --unoccupied.")
    span = None if since is None else console.range_of(since, until)
    client = Client(state_dir, model, runtime, sound_model)
    if listing:
        _list_lessons(client.require_home(), as_json)
    elif names := rename or merge:
        erase(context, client.require_home(), requests.Rename(*names, bool(merge)), as_json)
    elif undo:
        erase(context, client.require_home(), requests.Undo(), as_json)
    elif stop:
        console.say(client.ask(requests.StopLesson()), as_json)
    elif mark is not None and occupied is not None:
        console.say(client.require_home().ask(requests.Mark(mark, occupied)), as_json)
    elif sound is not None:
        sound = meant_name(client, "sound", sound, new)
        request = _sound_request(sound, folder, array, minutes, last, occupied)
        console.say(client.ask(request), as_json)
    elif folder is not None:
        _teach_folder(client, folder, activity, occupied, new, array, as_json)
    elif activity is not None:
        activity = meant_name(client, "activity", activity, new)
        request = _activity_request(activity, span, minutes, last, occupied)
        reply = (client if request.needs_daemon else client.require_home()).ask(request)
        console.say(reply, as_json)


def _activity_request(
    activity: str,
    span: tuple[float, float] | None,
    minutes: float | None,
    last: float | None,
    occupied: bool | None,
) -> requests.Request:
    if span:
        return requests.TeachSpan(activity, span[0], min(span[1], END_OF_TIME_S), occupied)
    if last is not None:
        return requests.TeachRecent(activity, last, occupied)
    return requests.StartLesson(activity, 2 if minutes is None else minutes, occupied)


def _sound_request(
    sound: str,
    folder: Path | None,
    array: str | None,
    minutes: float | None,
    last: float | None,
    occupied: bool | None,
) -> requests.Request:
    if last is not None:
        return requests.TeachRecentSound(sound, last, occupied)
    if folder is None:
        return requests.StartSoundLesson(sound, 1 if minutes is None else minutes, occupied)
    from domact_edge.audio.profiles import load_profile
    from domact_edge.pipeline.from_files import sound_lesson_from

    taught = sound_lesson_from(folder, load_profile(array) if array else None)
    return requests.LearnSound(sound, taught.content, taught.summary, occupied)


def _list_lessons(client: Client, as_json: bool) -> None:
    lessons = client.ask(requests.ListLessons()).details["lessons"]
    for lesson in lessons:
        lesson["taught"] = f"{datetime.fromtimestamp(lesson['epoch_s']):%Y-%m-%d %H:%M}"
        if not as_json:
            lesson["name"] = lesson["activity"] or f"{lesson['sound']} (sound)"
    console.list_rows(lessons, as_json, COLUMNS)


def _teach_folder(
    client: Client,
    folder: Path,
    activity: str | None,
    occupied: bool | None,
    new: bool,
    array: str | None,
    as_json: bool,
) -> None:
    from domact_edge.audio.profiles import load_profile
    from domact_edge.pipeline.file_reader import FileReader
    from domact_edge.pipeline.from_files import lesson_from, lessons_in

    learner, silent, step = client.read(), [], None
    listener = learner.listener()
    reader = FileReader(listener, load_profile(array) if array else None)
    found = lessons_in(folder, activity, list(listener.adaptation.activities))
    # Every question comes first, so that a refusal leaves no half of the folder taught.
    lessons = [(meant_name(client, "activity", name, new), files) for name, files in found.items()]
    for name, files in lessons:
        if examples := lesson_from(reader, files):
            reply = client.ask(requests.Learn(name, learner.bundle.id, examples, occupied, step))
            step = step or reply.details["lesson"]
            console.say(reply, as_json)
        else:
            silent.append(name)
    if silent:
        raise DomactError(f"found no sound to learn {', '.join(silent)} from; check the recordings")
    raise typer.Exit(int(reader.skipped > 0))
