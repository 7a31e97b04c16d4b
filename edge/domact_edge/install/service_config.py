"""Edits a room's config file and what it points to, keeping the user's comments."""

from pathlib import Path
from typing import Any

import tomlkit

from domact_edge.audio.profiles import USERS_PROFILES, ArrayProfile, load_profile
from domact_edge.config import DISCOVERY_PREFIX, LOCAL_BROKER, read_settings, setting_key
from domact_edge.install.layout import SETTINGS, Root
from domact_edge.models.sound_model import SoundModel
from domact_edge.mqtt.broker import Broker, holds_a_password, parse_broker, without_login
from domact_edge.mqtt.identity import names_from
from domact_edge.storage.layout import SOUND_MODEL
from domact_edge.storage.rooms import InstalledRoom, enabled_rooms, known_rooms, room_key
from domact_edge.storage.sound_model import find_sound_model
from domact_edge.storage.state import Identity

HEADING = "# domact's settings. After a change, run: sudo systemctl restart {}\n"
PASSWORD = "mqtt-password"
INHERITED = ("mqtt", "home_assistant", "runtime", "sound_model", "hold_minutes", "journal_days")
"""The keys that a new room takes from an earlier one start so."""


def own_file(room: InstalledRoom, name: str) -> Path:
    """Return where a file that only one room's settings point to is kept."""
    return room.config.with_name(f"{room.key}.{name}" if room.key else name)


class ServiceConfig:
    """One room's settings. Nothing is written before `save`."""

    def __init__(self, root: Root, room: InstalledRoom) -> None:
        self.root, self.room = root, room
        self.is_new = not (root / room.config).exists()
        self._saved: dict[str, Any] = {} if self.is_new else read_settings(root / room.config)
        self.values = dict(self._saved)
        if self.is_new and room.key:
            earlier = (enabled_rooms(root / "") or known_rooms(root / ""))[0].settings()
            self.values = {
                key: value for key, value in earlier.items() if key.startswith(INHERITED)
            }
            self.values["state_dir"] = str(room.usual_home)
        self.files: dict[Path, bytes] = {}
        self._given: dict[str, Path] = {}

    def set_name(self, name: str | None) -> None:
        """Rename the room, unless the name is only another spelling or key of its own."""
        own = () if self.is_new else (room_key(str(self.room.settings()["room"])), self.room.key)
        if name and room_key(name) not in own:
            self.values["room"] = name

    def set_broker(self, url: str, user: str | None, password: str | None, ca: Path | None) -> None:
        """Set the broker, and move a login in its address to where it is safe."""
        url, user_in_url, password_in_url = without_login(url)
        self.values["mqtt"] = url
        if (user := user_in_url or user) is not None:
            self.values["mqtt_user"] = user
        if password := password or password_in_url:
            self.values.pop("mqtt_password", None)
            self.values["mqtt_password_file"] = str(own_file(self.room, PASSWORD))
            self.files[own_file(self.room, PASSWORD)] = f"{password}\n".encode()
        if user == "":
            for key in ("mqtt_user", "mqtt_password", "mqtt_password_file"):
                self.values.pop(key, None)
        if ca:
            self._bring_in("mqtt_ca", ca, own_file(self.room, "mqtt-ca.pem"))

    def set_microphone_files(self, array: str | None, stream_ca: Path | None) -> None:
        if array:
            load_profile(array)
            self.values["array"] = array
        if array and Path(array).is_file():
            self._bring_in("array", Path(array), USERS_PROFILES / f"{Path(array).stem}.toml")
        if stream_ca:
            self._bring_in("stream_ca", stream_ca, own_file(self.room, "stream-ca.pem"))

    def set_sound_model(self, given: str) -> None:
        self.values["sound_model"] = "off"
        if file := find_sound_model(given, None):
            SoundModel.read(file)
            self._bring_in("sound_model", file, SETTINGS / SOUND_MODEL)

    def broker(self) -> Broker | None:
        values, new = self.values, self.files.get(own_file(self.room, PASSWORD))
        return parse_broker(
            str(values.get("mqtt", LOCAL_BROKER)),
            values.get("mqtt_user"),
            new.decode().removesuffix("\n") if new else values.get("mqtt_password"),
            None if new else self.path("mqtt_password_file"),
            self.path("mqtt_ca"),
        )

    def names(self) -> Identity:
        get = self.values.get
        return names_from(get("node"), get("room"), get("home_assistant", DISCOVERY_PREFIX))

    def array(self) -> ArrayProfile | None:
        if not (array := self.values.get("array")):
            return None
        return load_profile(str(self.path("array")) if "/" in array else array)

    @property
    def home(self) -> Path:
        return self.path("state_dir") or self.root / self.room.usual_home

    def save(self) -> None:
        for path, content in self.files.items():
            self.root.write(path, content, secret=path == own_file(self.room, PASSWORD))
        text = (
            HEADING.format(self.room.service)
            if self.is_new
            else (self.root / self.room.config).read_text("utf-8-sig")
        )
        document = tomlkit.parse(text)
        spelt = {setting_key(key): key for key in document}
        for key in {**self._saved, **self.values}:
            if key not in self.values:
                del document[spelt[key]]
            elif self.values[key] != self._saved.get(key):
                document[spelt.get(key, key)] = self.values[key]
        self.root.write(
            self.room.config, tomlkit.dumps(document).encode(), holds_a_password(self.values)
        )

    def _bring_in(self, key: str, given: Path, place: Path) -> None:
        """Copy a file beside the config, since the service cannot read users' folders."""
        self.values[key] = str(place)
        self._given[key] = given
        self.files[place] = given.read_bytes()

    def path(self, key: str) -> Path | None:
        return self._given.get(key) or (
            self.root / self.values[key] if key in self.values else None
        )
