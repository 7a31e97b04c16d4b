from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from domact_edge.cli import console, settings
from domact_edge.config import DISCOVERY_PREFIX, LOCAL_BROKER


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
            parser=console.moment_of, metavar="TIME", help="When a replay began. [default: now]"
        ),
    ] = None,
    stream_ca: settings.StreamCa = None,
    array: settings.Array = None,
    hop: settings.Hop = 10.0,
    hold_minutes: settings.HoldMinutes = 10.0,
    mqtt: settings.Mqtt = LOCAL_BROKER,
    mqtt_user: settings.MqttUser = None,
    mqtt_password: settings.MqttPassword = None,
    mqtt_password_file: settings.MqttPasswordFile = None,
    mqtt_ca: settings.MqttCa = None,
    node: settings.Node = None,
    room: settings.Room = None,
    home_assistant: settings.HomeAssistant = DISCOVERY_PREFIX,
    state_dir: settings.StateDir = None,
    journal_days: settings.JournalDays = 30,
    model: settings.Model = None,
    runtime: settings.Runtime = "auto",
    sound_model: settings.SoundModel = None,
    sounds: settings.Sounds = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print no events.")] = False,
    as_json: settings.Json = False,
    config: settings.Config = None,
) -> None:
    """Listen to the room, and publish what goes on.

    --demo and --input publish only if --mqtt is on the command line, and use a home only if
    --state-dir is.
    """
    from domact_edge.audio.files import read_segments
    from domact_edge.audio.microphone import Microphone
    from domact_edge.audio.profiles import load_profile
    from domact_edge.audio.sources import Replay, Source
    from domact_edge.core.clock import ReplayClock
    from domact_edge.daemon.room import RoomSettings
    from domact_edge.daemon.sd_notify import Notifier
    from domact_edge.daemon.service import ServiceSettings, run_service
    from domact_edge.mqtt.broker import parse_broker
    from domact_edge.mqtt.identity import names_from
    from domact_edge.pipeline.learner import Learner
    from domact_edge.storage.home import Home
    from domact_edge.storage.layout import default_folder
    from domact_edge.storage.rooms import room_key
    from domact_edge.storage.sound_model import find_sound_model

    replaying = demo or recording is not None
    if demo + (recording is not None) + settings.on_command_line(context, "device") > 1:
        raise typer.BadParameter("give only one of --device, --input and --demo.")
    if start and not replaying:
        raise typer.BadParameter("--start goes with --input or --demo.")
    profile = load_profile(array) if array else None
    notifier = Notifier()
    source: Source = Microphone(device, profile, hop, notifier.present, stream_ca)
    if replaying:
        from domact_edge.audio.demo import demo_segments

        source = Replay(
            partial(read_segments, recording, hop) if recording else lambda _: demo_segments(hop),
            profile,
            ReplayClock((start or datetime.now()).timestamp()),
        )

    def meant(key: str) -> bool:
        """Return whether a setting applies. Trying things must not disturb a live house."""
        return not replaying or settings.on_command_line(context, key)

    login = mqtt_user, mqtt_password, mqtt_password_file, mqtt_ca
    broker = parse_broker(mqtt, *login) if meant("mqtt") else None
    folder = (state_dir or default_folder()) if meant("state_dir") else None
    if folder is None and (fetched := find_sound_model(sound_model, state_dir)):
        sound_model = str(fetched)
    listening = RoomSettings(
        hop, 60 * hold_minutes, journal_days if folder else 0, settings.sound_choices(sounds)
    )
    own = (context.default_map or {}).get("room")  # the option was read before the config
    name = own if not room or (own and room_key(own) == room_key(room)) else room
    names = names_from(node, name, home_assistant)
    chosen = ServiceSettings(listening, broker, names, as_json, quiet)
    run_service(
        source, Learner(Home(folder, writable=True), model, runtime, sound_model), chosen, notifier
    )
