import sys
import time
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from domact_edge.cli import console, settings
from domact_edge.core.errors import DomactError

if TYPE_CHECKING:
    from domact_edge.control.client import Client
    from domact_edge.control.requests import Request
    from domact_edge.mqtt.broker import Broker

END_OF_TIME_S = 1e12


def forget(
    context: typer.Context,
    lesson: Annotated[
        int | None, typer.Option(min=1, max=2**53, help="A lesson, by its number.")
    ] = None,
    activity: Annotated[
        str | None, typer.Option(help="An activity: its lessons, history and clips.")
    ] = None,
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
    config: settings.Config = None,
) -> None:
    """Erase a lesson, an activity, a span of history or everything, from the disk."""
    from domact_edge.control import requests
    from domact_edge.control.client import Client
    from domact_edge.storage.erasure import Erasure

    if sum(each is not None for each in (lesson, activity, last, since or until)) + everything != 1:
        raise typer.BadParameter(
            "give one of --lesson, --activity, --last, --since/--until and --everything."
        )
    client, span = Client(state_dir, model).require_home(), None
    if everything and not yes and sys.stdin.isatty():
        typer.confirm(f"Erase all that the home in {client.folder} has learned?", abort=True)
    if last is not None or since or until:
        first_s = time.time() - 60 * last if last is not None else since.timestamp() if since else 0
        span = max(first_s, 0), until.timestamp() if until else END_OF_TIME_S
    request = requests.Forget(Erasure(activity, span, everything))
    erase(context, client, request if lesson is None else requests.ForgetLesson(lesson), as_json)


def erase(context: typer.Context, client: "Client", request: "Request", as_json: bool) -> None:
    """Send a request that erases. With no daemon to do it, also take the names off the broker."""
    reply = client.ask(request)
    names = ", ".join(reply.details.get("activities", []))
    console.say(reply, as_json, names and f" ({names})")
    if client.writer and (identity := client.writer.home.state.identity) and identity.broker:
        from domact_edge.mqtt.offline import withdraw_forgotten

        try:
            withdraw_forgotten(_broker_at(identity.broker, context), client.writer)
        except DomactError as error:
            console.note(f"the broker keeps what it was last told until domact next runs: {error}")


def _broker_at(url: str, context: typer.Context) -> "Broker":
    """Return the broker at that address, with the settings' login if they name the same one."""
    from domact_edge.mqtt.broker import parse_broker

    get = partial(settings.configured, context)
    password_file, ca = (
        Path(path) if (path := get(key)) else None for key in ("mqtt_password_file", "mqtt_ca")
    )
    broker = parse_broker(
        get("mqtt") or url, get("mqtt_user"), get("mqtt_password"), password_file, ca
    )
    broker = broker if broker and broker.url == url else parse_broker(url)
    assert broker is not None
    return broker
