"""Defines the options that commands share. A flag beats `DOMACT_*`, which beats the config."""

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from domact_edge.config import KEYS, SYSTEM_CONFIG, list_entries, read_settings
from domact_edge.storage import rooms

if TYPE_CHECKING:
    from domact_edge.sounds.choices import Choices

CONFIG_FILE = "config_file"
"""Where a command's context notes the file that was read."""
ROOM = "room"
DEVICE_HELP = "An ALSA device (hw:1, hw:CARD=x, plughw:1, a name) or a stream (rtsp://...)."


def setting(key: str, text: str, **options: Any) -> Any:
    """Return the option for one of the config file's keys."""
    assert key in KEYS
    flag, variable = f"--{key.replace('_', '-')}", f"DOMACT_{key.upper()}"
    return typer.Option(flag, envvar=variable, help=text, show_envvar=False, **options)


def configured(context: typer.Context) -> dict[str, str]:
    """Return the environment's and the config's settings, for a command without their flags."""
    variables = {key: value for key in KEYS if (value := os.environ.get(f"DOMACT_{key.upper()}"))}
    return {**(context.default_map or {}), **variables}


def note_room(context: typer.Context, name: str | None) -> str | None:
    context.meta[ROOM] = name
    return name


def read_config(context: typer.Context, path: Path | None) -> None:
    """Take the defaults from the given file, else from that of the room that is named or alone."""
    values, name, enabled = {}, context.meta.get(ROOM), rooms.enabled_rooms()
    needs_no_home = context.info_name in ("run", "bench")
    if path is None and name and (known := rooms.known_rooms()):
        if (room := rooms.find_room(name, known)) is None and not needs_no_home:
            raise rooms.which_room(known, f"there is no room {name}")
        enabled = [room] if room else enabled
    if path is None and len(enabled) == 1:
        path = enabled[0].root / enabled[0].config.relative_to("/")
        values["state_dir"] = str(enabled[0].usual_home)
    ambiguous = path is None and len(enabled) > 1 and not needs_no_home
    if path is not None or SYSTEM_CONFIG.exists():
        context.meta[CONFIG_FILE] = path = path or SYSTEM_CONFIG
        values |= {key: str(value) for key, value in read_settings(path).items()}
    context.default_map = {k: v for k, v in values.items() if not (ambiguous and k == "state_dir")}


def on_command_line(context: typer.Context, key: str) -> bool:
    source = context.get_parameter_source(key)
    return source is not None and source.name == "COMMANDLINE"


def sound_choices(sounds: str | None) -> "Choices":
    from domact_edge.sounds.choices import parse_choices

    return parse_choices(list_entries(sounds))


def a_number(value: float) -> float:
    if math.isnan(value):  # it passes every range check
        raise typer.BadParameter("give a number.")
    return value


Config = Annotated[
    Path | None,
    typer.Option(
        envvar="DOMACT_CONFIG",
        show_envvar=False,
        is_eager=True,
        callback=read_config,
        help=f"Settings file. [default: {SYSTEM_CONFIG}]",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON lines.")]
Model = Annotated[
    Path | None, setting("model", "A bundle. [default: the starter]", metavar="BUNDLE")
]
Runtime = Annotated[Literal["auto", "onnx", "tflite"], setting("runtime", "What runs the models.")]
SoundModel = Annotated[
    str | None,
    setting("sound_model", "YAMNet's file, or off. [default: the fetched one]", metavar="FILE"),
]
Sounds = Annotated[
    str | None,
    setting("sounds", "More sounds, or thresholds: 'Cat; dog=0.3; knock=off'.", metavar="LIST"),
]
Mirror = Annotated[
    str | None, typer.Option(metavar="URL", help="Download the sound model from here, not its hub.")
]
Array = Annotated[
    str | None,
    setting("array", "A profile's name or file. [default: by the card's id]", metavar="PROFILE"),
]
Hop = Annotated[
    float,
    setting("hop", "Seconds from one window to the next.", min=0.5, max=600, callback=a_number),
]
Device = Annotated[str, setting("device", DEVICE_HELP)]
StreamCa = Annotated[Path | None, setting("stream_ca", "A stream's private authority (PEM).")]
RootFolder = Annotated[
    Path, typer.Option("--root", help="Work on the system in this folder, and start nothing.")
]
Node = Annotated[str | None, setting("node", "This box's name in topics. [default: its own id]")]
HoldMinutes = Annotated[
    float,
    setting(
        "hold_minutes", "Stay occupied this long after a human sound.", min=0, callback=a_number
    ),
]
Mqtt = Annotated[str, setting("mqtt", "mqtt://HOST:PORT, mqtts://HOST:PORT or off.", metavar="URL")]
MqttUser = Annotated[str | None, setting("mqtt_user", "User name at the broker.")]
MqttPassword = Annotated[
    str | None,
    setting("mqtt_password", "Its password. A file keeps it out of the shell's history."),
]
MqttPasswordFile = Annotated[Path | None, setting("mqtt_password_file", "A file that holds it.")]
MqttCa = Annotated[Path | None, setting("mqtt_ca", "A private authority's certificate (PEM).")]
StateDir = Annotated[
    Path | None,
    setting("state_dir", "The home. [default: /var/lib/domact, else ~/.local/state/domact]"),
]
# It is eager, and comes before `config` in a command, since it chooses the config.
Room = Annotated[str | None, setting("room", "The room's name.", is_eager=True, callback=note_room)]
JournalDays = Annotated[
    float,
    setting(
        "journal_days", "Days of history to keep; 0 keeps none.", min=0, max=3650, callback=a_number
    ),
]
HomeAssistant = Annotated[
    str, setting("home_assistant", "Its discovery prefix, or off.", metavar="PREFIX")
]
Occupied = Annotated[
    bool | None,
    typer.Option(
        "--occupied/--unoccupied",
        help="Whether it means that someone is in. [default: a new activity does, a sound not]",
        show_default=False,
    ),
]
