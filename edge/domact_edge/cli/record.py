from typing import Annotated

import typer

from domact_edge.cli import console, settings
from domact_edge.control import requests
from domact_edge.control.client import Client


def record(
    activity: Annotated[str | None, typer.Option(help="The label of the clips.")] = None,
    minutes: Annotated[float, typer.Option(help="How long to record for.")] = 2,
    stop: Annotated[bool, typer.Option("--stop", help="End the recording under way.")] = False,
    state_dir: settings.StateDir = None,
    as_json: settings.Json = False,
    room: settings.Room = None,
    config: settings.Config = None,
) -> None:
    """Have the running daemon save labelled clips for training. Nothing else stores audio."""
    if stop == (activity is not None):
        raise typer.BadParameter("give --activity or --stop.")
    request = (
        requests.StopRecording() if activity is None else requests.StartRecording(activity, minutes)
    )
    console.say(Client(state_dir).ask(request), as_json)
