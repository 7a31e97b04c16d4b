from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from domact_edge.cli import settings

START_FORMATS = [
    "%Y-%m-%dT%H:%M:%S%z",
    "%Y-%m-%dT%H:%M:%S",
    "%Y-%m-%dT%H:%M",
    "%Y-%m-%d %H:%M",
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%d",
]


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
            formats=START_FORMATS, metavar="TIME", help="When a replay began. [default: now]"
        ),
    ] = None,
    array: settings.Array = None,
    hop: settings.Hop = 10.0,
    hold_minutes: settings.HoldMinutes = 10.0,
    mqtt: settings.Mqtt = "mqtt://localhost:1883",
    mqtt_user: settings.MqttUser = None,
    mqtt_password: settings.MqttPassword = None,
    mqtt_password_file: settings.MqttPasswordFile = None,
    mqtt_ca: settings.MqttCa = None,
    node: settings.Node = None,
    model: settings.Model = None,
    runtime: settings.Runtime = "auto",
    as_json: settings.Json = False,
    config: settings.Config = None,
) -> None:
    """Listen to the room, and publish what goes on.

    --demo and --input publish only if --mqtt is on the command line.
    """
    import signal
    import socket

    from domact_edge.audio.demo import demo_windows
    from domact_edge.audio.files import read_windows
    from domact_edge.audio.microphone import Microphone
    from domact_edge.audio.profiles import load_profile
    from domact_edge.audio.sources import Replay, Source
    from domact_edge.clock import ReplayClock
    from domact_edge.daemon import Daemon
    from domact_edge.events.broker import parse_broker
    from domact_edge.events.console import EventLines, JsonLines
    from domact_edge.events.messages import Outlet, topic_prefix
    from domact_edge.events.mqtt import MqttOutlet
    from domact_edge.events.tracker import Tracker
    from domact_edge.listener import Listener
    from domact_edge.models.analyser import Analyser
    from domact_edge.models.bundle import STARTER, Bundle

    replaying = demo or recording is not None
    if demo + (recording is not None) + settings.on_command_line(context, "device") > 1:
        raise typer.BadParameter("give only one of --device, --input and --demo.")
    if start and not replaying:
        raise typer.BadParameter("--start goes with --input or --demo.")
    prefix = topic_prefix(socket.gethostname() if node is None else node)
    profile = load_profile(array) if array else None
    source: Source = Microphone(device, profile, hop)
    if replaying:
        windows = read_windows(recording, hop) if recording else demo_windows(hop)
        source = Replay(windows, profile, ReplayClock((start or datetime.now()).timestamp()))
    listener = Listener(Analyser(Bundle(model or STARTER)))
    outlets: list[Outlet] = [JsonLines(prefix) if as_json else EventLines()]
    if mqtt.lower() != "off" and (not replaying or settings.on_command_line(context, "mqtt")):
        broker = parse_broker(mqtt, mqtt_user, mqtt_password, mqtt_password_file, mqtt_ca)
        outlets.append(outlet := MqttOutlet(broker, prefix))
        outlet.connect(replaying)
    daemon = Daemon(source, listener, Tracker(source.clock, hop, 60 * hold_minutes), outlets)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: daemon.stop())
    daemon.run()
