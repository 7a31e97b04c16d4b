from pathlib import Path
from typing import Annotated

import typer

from domact_edge.cli import console, settings
from domact_edge.control import requests
from domact_edge.control.client import Client


def report(
    out: Annotated[Path, typer.Option(help="The page to write.")] = Path("domact-report.html"),
    state_dir: settings.StateDir = None,
    model: settings.Model = None,
    as_json: settings.Json = False,
    room: settings.Room = None,
    config: settings.Config = None,
) -> None:
    """Write one HTML page of the home's days and clusters."""
    from domact_edge.views.report import render_report

    page = render_report(Client(state_dir, model).require_home().read().home)
    if not out.exists():
        out.touch(0o600)  # it shows when the home is empty
    out.write_text(page, encoding="utf-8")
    console.say(requests.Reply(f"wrote {out}", {"file": str(out)}), as_json)
