"""Lists the commands of `domact-edge`."""

from typing import Annotated

import typer

from domact_edge.cli.backup import backup, restore
from domact_edge.cli.bench import bench
from domact_edge.cli.check import check
from domact_edge.cli.classify import classify
from domact_edge.cli.discover import discover
from domact_edge.cli.doctor import doctor
from domact_edge.cli.forget import forget
from domact_edge.cli.health import health
from domact_edge.cli.history import history
from domact_edge.cli.install import install, uninstall
from domact_edge.cli.model import model
from domact_edge.cli.mute import mute
from domact_edge.cli.record import record
from domact_edge.cli.report import report
from domact_edge.cli.rooms import rooms
from domact_edge.cli.run import run
from domact_edge.cli.runner import new_app
from domact_edge.cli.teach import teach
from domact_edge.cli.watch import watch

app = new_app()


def print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"domact {version('domact')}")
        raise typer.Exit


@app.callback()
def about(
    version: Annotated[
        bool, typer.Option("--version", callback=print_version, help="Show the version.")
    ] = False,
) -> None:
    """Hear what goes on in a room and publish it over MQTT, keeping no audio."""


for command in (
    run,
    classify,
    teach,
    check,
    history,
    discover,
    forget,
    watch,
    mute,
    record,
    report,
    model,
    backup,
    restore,
    bench,
    doctor,
    health,
    install,
    rooms,
    uninstall,
):
    app.command()(command)
