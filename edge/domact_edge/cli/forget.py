import sys
import time
from datetime import datetime
from typing import Annotated

import typer

from domact_edge.cli import console, settings
from domact_edge.control import requests
from domact_edge.control.client import Client
from domact_edge.core.errors import DomactError
from domact_edge.storage.erasure import Erasure

END_OF_TIME_S = 1e12


def forget(
    context: typer.Context,
    lesson: Annotated[
        int | None, typer.Option(min=1, max=2**53, help="A lesson, by its number.")
    ] = None,
    activity: Annotated[
        str | None, typer.Option(help="An activity: its lessons, history and clips.")
    ] = None,
    sound: Annotated[str | None, typer.Option(help="A sound: its lessons and history.")] = None,
    last: Annotated[
        float | None,
        typer.Option(parser=console.minutes_of, metavar="2h", help="The latest history."),
    ] = None,
    since: Annotated[
        datetime | None,
        typer.Option(parser=console.moment_of, metavar="TIME", help="History from then."),
    ] = None,
    until: Annotated[
        datetime | None,
        typer.Option(parser=console.moment_of, metavar="TIME", help="History up to then."),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--everything", help="All lessons, clusters, history and recordings.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask about --everything.")] = False,
    state_dir: settings.StateDir = None,
    model: settings.Model = None,
    as_json: settings.Json = False,
    room: settings.Room = None,
    config: settings.Config = None,
) -> None:
    """Erase a lesson, an activity, a sound, a span of history or everything, from the disk."""
    given = lesson, activity, sound, last, since or until
    if sum(each is not None for each in given) + everything != 1:
        raise typer.BadParameter(
            "give one of --lesson, --activity, --sound, --last, --since/--until and --everything."
        )
    client, span = Client(state_dir, model).require_home(), None
    if everything and not yes and sys.stdin.isatty():
        typer.confirm(f"Erase all that the home in {client.folder} has learned?", abort=True)
    if last is not None or since or until:
        first_s = time.time() - 60 * last if last is not None else since.timestamp() if since else 0
        span = max(first_s, 0), until.timestamp() if until else END_OF_TIME_S
    request = requests.Forget(Erasure(activity, span, everything, sound))
    erase(context, client, request if lesson is None else requests.ForgetLesson(lesson), as_json)


def erase(context: typer.Context, client: Client, request: requests.Request, as_json: bool) -> None:
    """Send a request that erases. With no daemon to do it, also take the names off the broker."""
    reply = client.ask(request)
    names = ", ".join(reply.details.get("activities", []) + reply.details.get("sounds", []))
    console.say(reply, as_json, names and f" ({names})")
    if client.writer:
        from domact_edge.mqtt.offline import withdraw_forgotten

        try:
            withdraw_forgotten(client.writer, settings.configured(context))
        except DomactError as error:
            console.note(f"the broker keeps what it was last told until domact next runs: {error}")
