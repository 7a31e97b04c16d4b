"""Reads the config file."""

from pathlib import Path
from typing import Any

from domact_edge.core.errors import DomactError

SYSTEM_CONFIG = Path("/etc/domact/config.toml")
LOCAL_BROKER = "mqtt://localhost:1883"
DISCOVERY_PREFIX = "homeassistant"
KEYS = [
    "device", "stream_ca", "array", "hop", "hold_minutes", "mqtt", "mqtt_user", "mqtt_password",
    "mqtt_password_file", "mqtt_ca", "node", "room", "home_assistant", "state_dir", "journal_days",
    "model", "runtime", "sound_model", "sounds",
]  # fmt: skip
SWITCHES = "mqtt", "home_assistant", "sound_model"
LIST_SEPARATOR = ";"  # the names of the sound model's classes have commas
OFF_WORDS, ON_WORDS = ("off", "false", "no", "none", "0"), ("on", "true", "yes", "1")


def setting_key(spelt: str) -> str:
    return spelt.strip().lower().replace("-", "_")


def is_off(value: object) -> bool:
    """Return whether a setting says `off`, in any of the ways that people write it."""
    return str(value).strip().lower() in OFF_WORDS


def list_entries(value: str | None) -> list[str]:
    """Return the entries of a setting that is a list."""
    return [each for each in (value or "").split(LIST_SEPARATOR) if each.strip()]


def discovery_prefix(value: object) -> str | None:
    """Return the prefix that the `home_assistant` setting means, or None for off."""
    if str(value).strip().lower() in ON_WORDS:
        return DISCOVERY_PREFIX
    return None if is_off(value) else str(value)


def read_settings(path: Path) -> dict[str, Any]:
    """Return the file's settings. `false` is off where that exists, and `true` the default."""
    import tomli  # these are slow enough to show in `--help`

    from domact_edge.core.validation import unknown_key

    try:
        table = tomli.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise DomactError(
            f"{path} is not valid TOML: {error}; see docs/configuration.md"
        ) from error
    values = {setting_key(key): value for key, value in table.items()}
    for key, value in list(values.items()):
        if key not in KEYS:
            raise unknown_key(str(path), key, KEYS)
        if key == "sounds" and isinstance(value, dict | list):
            values[key] = LIST_SEPARATOR.join(_entries(value))
        elif isinstance(value, dict | list):
            raise DomactError(f'{path}: {key} takes one value; write it as {key} = "..."')
        elif value is False and key in ("journal_days", "hold_minutes"):
            values[key] = 0
        elif isinstance(value, bool) and value == (key in SWITCHES):
            del values[key]
    return values


def _entries(sounds: dict[str, Any] | list[Any]) -> list[str]:
    """Return the entries of `sounds`, which may also be written as a table of thresholds."""
    if isinstance(sounds, list):
        return [str(each) for each in sounds]
    return [
        name if value is True else f"{name}={'off' if value is False else value}"
        for name, value in sounds.items()
    ]
