from pathlib import Path
from typing import Annotated, Any

import typer

from domact_edge.cli import console, settings
from domact_edge.cli.check import home_options
from domact_edge.control import requests
from domact_edge.control.client import Client
from domact_edge.core.errors import DomactError


def report(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="The page to write.")] = Path("domact-report.html"),
    since: Annotated[
        str | None, typer.Option(metavar="DAY", help="The first day, or 7d. [default: all]")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="DAY", help="The last day.")] = None,
    state_dir: settings.StateDir = None,
    model: settings.Model = None,
    runtime: settings.Runtime = "auto",
    sound_model: settings.SoundModel = None,
    as_json: settings.Json = False,
    room: settings.Room = None,
    config: settings.Config = None,
) -> None:
    """Write one HTML page of the home's days, sounds and clusters, and of `check`."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise DomactError(
            f"the report is a web page, so {out} must end in .html; for a table, CSV or JSON, use "
            "`domact-edge history`"
        )
    since_s, until_s = console.range_of(since, until)
    from domact_edge.pipeline.checking import check_home
    from domact_edge.views.check import describe
    from domact_edge.views.report import render_report

    learner = Client(state_dir, model, runtime, sound_model).require_home().read()
    check: dict[str, Any] | str
    try:
        check = describe(check_home(learner), home_options(context))
    except DomactError as error:  # the history needs no model, so a broken one must not hide it
        console.note(f"the report has no check: {error}")
        check = str(error)
    page = render_report(learner.home, since_s, until_s, check)
    if not out.exists():
        out.touch(0o600)  # it shows when the home is empty
    out.write_text(page, encoding="utf-8")
    console.say(requests.Reply(f"wrote {out}", {"file": str(out)}), as_json)
