import json
import sys
import time

from domact_edge.cli import settings
from domact_edge.control import requests
from domact_edge.control.client import Client

EVERY_S = 0.5


def watch(
    state_dir: settings.StateDir = None,
    as_json: settings.Json = False,
    room: settings.Room = None,
    config: settings.Config = None,
) -> None:
    """Show what the running daemon hears, its last minutes, and what decided each answer.

    Into a pipe, it shows them once.
    """
    from domact_edge.views.live import live_view

    client = Client(state_dir)
    snapshot = client.ask(requests.Snapshot()).details
    while as_json:
        print(json.dumps(snapshot), flush=True)
        time.sleep(EVERY_S)
        snapshot = client.ask(requests.Snapshot()).details
    with live_view(lambda: snapshot):
        while sys.stdout.isatty():
            time.sleep(EVERY_S)
            snapshot = client.ask(requests.Snapshot()).details
