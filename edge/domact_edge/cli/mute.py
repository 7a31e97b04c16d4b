from typing import Annotated

import typer

from domact_edge.cli import console, settings
from domact_edge.control import requests
from domact_edge.control.client import Client


def mute(
    off: Annotated[bool, typer.Option("--off", help="Listen again.")] = False,
    lock: Annotated[bool, typer.Option("--lock", help="MQTT cannot undo it.")] = False,
    state_dir: settings.StateDir = None,
    model: settings.Model = None,
    as_json: settings.Json = False,
    room: settings.Room = None,
    config: settings.Config = None,
) -> None:
    """Close the microphone, and keep it closed across restarts."""
    if off and lock:
        raise typer.BadParameter("give --off or --lock, not both.")
    console.say(Client(state_dir, model).require_home().ask(requests.Mute(not off, lock)), as_json)
