import typer

from domact_edge.cli import console, settings
from domact_edge.control import requests
from domact_edge.control.client import Client


def health(
    state_dir: settings.StateDir = None,
    as_json: settings.Json = False,
    room: settings.Room = None,
    config: settings.Config = None,
) -> None:
    """Exit with 0 only if the daemon hears or is muted, and its broker takes its messages."""
    snapshot = Client(state_dir).ask(requests.Snapshot()).details
    state = snapshot.get("health", {"microphone": "fault", "reason": "still opening the device"})
    problem = state["reason"] if state["microphone"] == "fault" else snapshot["broker_problem"]
    console.say(requests.Reply(problem or state["microphone"], state), as_json)
    raise typer.Exit(int(bool(problem)))
