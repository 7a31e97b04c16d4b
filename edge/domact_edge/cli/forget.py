import sys
import time
from datetime import datetime
from typing import Annotated

import typer

from domact_edge.cli import settings, talk
from domact_edge.control.client import Client

END_OF_TIME_S = 1e12


def forget(
    lesson: Annotated[int | None, typer.Option(help="A lesson, by its number.")] = None,
    activity: Annotated[str | None, typer.Option(help="All lessons of an activity.")] = None,
    last: Annotated[
        float | None,
        typer.Option(parser=talk.minutes_of, metavar="2h", help="The latest history."),
    ] = None,
    since: Annotated[
        datetime | None,
        typer.Option(parser=talk.moment_of, metavar="TIME", help="History from then."),
    ] = None,
    until: Annotated[
        datetime | None,
        typer.Option(parser=talk.moment_of, metavar="TIME", help="History up to then."),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--everything", help="All lessons, clusters, history and recordings.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask about --everything.")] = False,
    state_dir: settings.StateDir = None,
    model: settings.Model = None,
    as_json: settings.Json = False,
    config: settings.Config = None,
) -> None:
    """Erase a lesson, an activity, a span of history or everything, from the disk."""
    if sum(each is not None for each in (lesson, activity, last, since or until)) + everything != 1:
        raise typer.BadParameter(
            "give one of --lesson, --activity, --last, --since/--until and --everything."
        )
    client = Client(state_dir, model).require_home()
    if lesson is not None:
        reply = client.ask("forget_lesson", lesson=lesson)
    elif activity is not None:
        reply = client.ask("forget_activity", activity=activity)
    elif everything:
        if not yes and sys.stdin.isatty():
            typer.confirm(f"Erase all that the home in {client.folder} has learned?", abort=True)
        reply = client.ask("forget_everything")
    else:
        first_s = time.time() - 60 * last if last is not None else since.timestamp() if since else 0
        last_s = until.timestamp() if until else END_OF_TIME_S
        reply = client.ask("forget_history", first_epoch_s=first_s, last_epoch_s=last_s)
    talk.say(reply, as_json)
