from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from domact_edge.cli import settings, talk


def run(
    context: typer.Context,
    device: settings.Device = "default",
    recording: Annotated[
        Path | None,
        typer.Option("--input", help="Replay a recording and exit; - reads WAV from stdin."),
    ] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Listen to a synthetic room.")] = False,
    start: Annotated[
        datetime | None,
        typer.Option(
            parser=talk.moment_of, metavar="TIME", help="When a replay began. [default: now]"
        ),
    ] = None,
    array: settings.Array = None,
    hop: settings.Hop = 10.0,
    hold_minutes: settings.HoldMinutes = 10.0,
    mqtt: settings.Mqtt = settings.LOCAL_BROKER,
    mqtt_user: settings.MqttUser = None,
    mqtt_password: settings.MqttPassword = None,
    mqtt_password_file: settings.MqttPasswordFile = None,
    mqtt_ca: settings.MqttCa = None,
    node: settings.Node = None,
    room: settings.Room = None,
    home_assistant: settings.HomeAssistant = "homeassistant",
    state_dir: settings.StateDir = None,
    journal_days: settings.JournalDays = 30,
    model: settings.Model = None,
    runtime: settings.Runtime = "auto",
    as_json: settings.Json = False,
    config: settings.Config = None,
) -> None:
    """Listen to the room, and publish what goes on.

    --demo and --input publish only if --mqtt is on the command line, and use a home only if
    --state-dir is.
    """
    from domact_edge.audio.files import read_windows
    from domact_edge.audio.microphone import Microphone
    from domact_edge.audio.profiles import load_profile
    from domact_edge.audio.sources import Replay, Source
    from domact_edge.core.clock import ReplayClock
    from domact_edge.events.broker import parse_broker
    from domact_edge.home.folder import default_folder
    from domact_edge.home.home import Home
    from domact_edge.service import ServiceSettings, run_service
    from domact_edge.supervisor import Supervisor

    replaying = demo or recording is not None
    if demo + (recording is not None) + settings.on_command_line(context, "device") > 1:
        raise typer.BadParameter("give only one of --device, --input and --demo.")
    if start and not replaying:
        raise typer.BadParameter("--start goes with --input or --demo.")
    profile = load_profile(array) if array else None
    supervisor = Supervisor()
    source: Source = Microphone(device, profile, hop, patient=supervisor.present)
    if replaying:
        from domact_edge.audio.demo import demo_windows

        windows = read_windows(recording, hop) if recording else demo_windows(hop)
        source = Replay(windows, profile, ReplayClock((start or datetime.now()).timestamp()))

    def meant(key: str) -> bool:
        """Trying things must not disturb a live house."""
        return not replaying or settings.on_command_line(context, key)

    login = mqtt_user, mqtt_password, mqtt_password_file, mqtt_ca
    broker = parse_broker(mqtt, *login) if meant("mqtt") else None
    folder = (state_dir or default_folder()) if meant("state_dir") else None
    chosen = ServiceSettings(
        hop_s=hop,
        hold_s=60 * hold_minutes,
        journal_days=journal_days if folder else 0,
        broker=broker,
        node=node,
        room=room,
        discovery_prefix=None if home_assistant.lower() == "off" else home_assistant,
        as_json=as_json,
    )
    run_service(source, Home(folder, model, True, runtime), chosen, supervisor)
