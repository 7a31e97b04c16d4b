import json
from pathlib import Path
from typing import Annotated, Any

import typer

from domact_edge.cli import console, settings
from domact_edge.control.client import Client

COLUMNS = {
    "activity": "{activity}",
    "recall": "{recall}",
    "taken for": "{taken_for}",
    "judged from": "{basis}",
}


def check(
    context: typer.Context,
    folder: Annotated[
        Path | None, typer.Argument(help="Score FOLDER/ACTIVITY/*. [default: the lessons]")
    ] = None,
    array: settings.Array = None,
    state_dir: settings.StateDir = None,
    model: settings.Model = None,
    runtime: settings.Runtime = "auto",
    sound_model: settings.SoundModel = None,
    as_json: settings.Json = False,
    room: settings.Room = None,
    config: settings.Config = None,
) -> None:
    """Say how well this home is recognised, and what to teach next. It changes nothing."""
    from domact_edge.audio.profiles import load_profile
    from domact_edge.pipeline.checking import check_home
    from domact_edge.views.check import describe

    client = Client(state_dir, model, runtime, sound_model)
    profile = load_profile(array) if array else None
    learner = (client if folder else client.require_home()).read()
    if problem := learner.selection.problem:
        console.note(problem)
    result = check_home(learner, folder, profile)
    described = describe(result, home_options(context))
    if as_json:
        print(json.dumps(described))
    else:
        _print(described)
    raise typer.Exit(int(result.unreadable_files > 0))


def home_options(context: typer.Context) -> list[str]:
    """Return the flags that chose the home, for the commands that the user is offered."""
    return [
        word
        for key in ("state_dir", "room", "config")
        if settings.on_command_line(context, key) and (value := context.params[key])
        for word in (f"--{key.replace('_', '-')}", str(value))
    ]


def _print(described: dict[str, Any]) -> None:
    from domact_edge.views.check import mistakes

    print(described["message"])
    rows = [
        {
            **each,
            "recall": "?" if each["recall"] is None else f"{each['recall']:.0%}",
            "taken_for": ", ".join(mistakes(each)),
        }
        for each in described["activities"]
    ]
    if any(each["windows"] for each in rows):
        print()
        console.list_rows(rows, False, COLUMNS)
    for note in described["notes"]:
        print(f"\n{note}")
    advice = "\nTeach {activity} next. {reason} {how}:\n  {command}"
    print(advice.format(**described["advice"]))
    if described["doubtful"]:
        print("\ndomact was least sure of these. Put in the right activity, and run the command:")
    for each in described["doubtful"]:
        print("{message}\n  {command}".format(**each))
