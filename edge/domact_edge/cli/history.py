import sys
from typing import Annotated

import typer

from domact_edge.cli import console, settings
from domact_edge.control.client import Client


def history(
    since: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="From then: 2026-05-01, today, 'yesterday 18:30' or 7d."),
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Up to then. A date takes in its day.")
    ] = None,
    sounds: Annotated[bool, typer.Option("--sounds", help="List sounds, not activities.")] = False,
    daily: Annotated[bool, typer.Option("--daily", help="Add them up by local day.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    as_json: settings.Json = False,
    state_dir: settings.StateDir = None,
    room: settings.Room = None,
    config: settings.Config = None,
) -> None:
    """List what went on and for how long, as it was published or as you corrected it."""
    from domact_edge.core.episodes import ACTIVITY, SOUND, daily_totals
    from domact_edge.views import history as view

    if as_csv and as_json:
        raise typer.BadParameter("give --csv or --json, not both.")
    span, kind = console.range_of(since, until), SOUND if sounds else ACTIVITY
    stored = Client(state_dir).require_home().read_home().episodes
    if next(stored.between(kind, *span), None) is None:
        console.note(f"no {kind} was heard in that time, or `journal_days` has not kept it")
    episodes = stored.between(kind, *span)
    if daily:
        rows, columns = view.total_rows(daily_totals(episodes), kind), view.total_columns(kind)
    else:
        rows, columns = view.episode_rows(episodes, kind), view.episode_columns(kind)
    write = view.write_json if as_json else view.write_csv if as_csv else view.write_table
    write(rows, columns, sys.stdout)
