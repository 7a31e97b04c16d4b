"""Options that commands share. Each comes from a flag, else `DOMACT_*`, else the config file."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from domact_edge.core.errors import DomactError

SYSTEM_CONFIG = Path("/etc/domact/config.toml")
CONFIG_FILE = "config_file"
"""Where a command's context notes the file that was read."""
LOCAL_BROKER = "mqtt://localhost:1883"
KEYS: set[str] = set()


def setting(key: str, text: str, **options: Any) -> Any:
    KEYS.add(key)
    flag = f"--{key.replace('_', '-')}"
    return typer.Option(
        flag, envvar=f"DOMACT_{key.upper()}", help=text, show_envvar=False, **options
    )


def setting_key(spelt: str) -> str:
    return spelt.strip().lower().replace("-", "_")


def read_settings(path: Path) -> dict[str, Any]:
    import tomli

    try:
        table = tomli.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise DomactError(
            f"{path} is not valid TOML: {error}; see docs/configuration.md"
        ) from error
    values = {setting_key(key): value for key, value in table.items()}
    for key, value in values.items():
        if key not in KEYS:
            import difflib

            nearest = difflib.get_close_matches(key, KEYS, 1, cutoff=0)[0]
            raise DomactError(f"{path} has the unknown key {key}; did you mean {nearest}?")
        if isinstance(value, dict | list):
            raise DomactError(f'{path}: {key} takes one value; write it as {key} = "..."')
    return values


def read_config(context: typer.Context, path: Path | None) -> None:
    if path is not None or SYSTEM_CONFIG.exists():
        context.meta[CONFIG_FILE] = path = path or SYSTEM_CONFIG
        context.default_map = {key: str(value) for key, value in read_settings(path).items()}


def on_command_line(context: typer.Context, key: str) -> bool:
    source = context.get_parameter_source(key)
    return source is not None and source.name == "COMMANDLINE"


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
Array = Annotated[
    str | None,
    setting("array", "A profile's name or file. [default: by the card's id]", metavar="PROFILE"),
]
Hop = Annotated[
    float,
    setting("hop", "Seconds from one window to the next.", min=0.5, max=600, callback=a_number),
]
Device = Annotated[str, setting("device", "ALSA device: hw:1, hw:CARD=x, plughw:1 or a name.")]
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
Room = Annotated[str | None, setting("room", "The room's name in Home Assistant.")]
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
        help="Whether the activity means that someone is in. [default: a new one does]",
        show_default=False,
    ),
]
