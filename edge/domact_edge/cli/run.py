from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from domact_edge.cli import console, settings
from domact_edge.cli.run_options import RunOptions, hand_over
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
    from domact_edge.storage.layout import default_folder
    from domact_edge.storage.rooms import room_key
    from domact_edge.storage.sound_model import find_sound_model

    replaying = demo or recording is not None
    if demo + (recording is not None) + settings.on_command_line(context, "device") > 1:
        raise typer.BadParameter("give only one of --device, --input and --demo.")
    if start and not replaying:
        raise typer.BadParameter("--start goes with --input or --demo.")

    def meant(key: str) -> bool:
        """Return whether a setting applies. Trying things must not disturb a live house."""
        return not replaying or settings.on_command_line(context, key)

    folder = (state_dir or default_folder()) if meant("state_dir") else None
    if folder is None and (fetched := find_sound_model(sound_model, state_dir)):
        sound_model = str(fetched)
    own = (context.default_map or {}).get("room")  # the option was read before the config
    options = RunOptions(
        device=device,
        stream_ca=_text(stream_ca),
        array=array,
        hop_s=hop,
        hold_s=60 * hold_minutes,
        mqtt=mqtt if meant("mqtt") else "off",
        mqtt_user=mqtt_user,
        mqtt_password=mqtt_password,
        mqtt_password_file=_text(mqtt_password_file),
        mqtt_ca=_text(mqtt_ca),
        node=node,
        room=own if not room or (own and room_key(own) == room_key(room)) else room,
        home_assistant=home_assistant,
        home=_text(folder),
        journal_days=journal_days if folder else 0,
        model=_text(model),
        runtime=runtime,
        sound_model=sound_model,
        sounds=sounds,
        quiet=quiet,
        as_json=as_json,
    )
    if not replaying:
        hand_over(options)
    _replay(options, recording, start or datetime.now())


def _replay(options: RunOptions, recording: Path | None, start: datetime) -> None:
    """Listen to a recording, or with none to the demo."""
    from domact_edge.audio.demo import demo_segments
    from domact_edge.audio.files import read_segments
    from domact_edge.cli.listen import listen
    from domact_edge.core.clock import ReplayClock

    clock, hop_s = ReplayClock(start.timestamp()), options.hop_s
    if recording:
        listen(options, (partial(read_segments, recording, hop_s), clock))
    else:
        listen(options, (lambda _: demo_segments(hop_s), clock))


def _text(path: Path | None) -> str | None:
    return None if path is None else str(path)
