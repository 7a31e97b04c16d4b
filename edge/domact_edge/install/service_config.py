"""Edits the service's config file and what it points to, keeping the user's comments."""

from pathlib import Path
from typing import Any

import tomlkit

from domact_edge.audio.profiles import USERS_PROFILES, ArrayProfile, load_profile
from domact_edge.config import DISCOVERY_PREFIX, LOCAL_BROKER, read_settings, setting_key
from domact_edge.install.layout import AUTHORITY, CONFIG, PASSWORD, SETTINGS, Root
from domact_edge.models.sound_model import SoundModel
from domact_edge.mqtt.broker import Broker, has_password, parse_broker, without_login
from domact_edge.mqtt.identity import names_from
from domact_edge.storage.layout import SOUND_MODEL, SYSTEM_FOLDER
from domact_edge.storage.sound_model import find_sound_model
from domact_edge.storage.state import Identity

HEADING = "# domact's settings. After a change, run: sudo systemctl restart domact\n"


class ServiceConfig:
    """Nothing is written before `save`."""

    def __init__(self, root: Root) -> None:
        self._root = root
        self.is_new = not (root / CONFIG).exists()
        self.values: dict[str, Any] = {} if self.is_new else read_settings(root / CONFIG)
        self._saved = dict(self.values)
        self._files: dict[Path, bytes] = {}
        self._given: dict[str, Path] = {}

    def set_broker(self, url: str, user: str | None, password: str | None, ca: Path | None) -> None:
        """Set the broker, and move a login in its address to where it is safe."""
        url, user_in_url, password_in_url = without_login(url)
        self.values["mqtt"] = url
        if (user := user_in_url or user) is not None:
            self.values["mqtt_user"] = user
        if password := password or password_in_url:
            self.values.pop("mqtt_password", None)
            self.values["mqtt_password_file"] = str(PASSWORD)
            self._files[PASSWORD] = f"{password}\n".encode()
        if user == "":
            for key in ("mqtt_user", "mqtt_password", "mqtt_password_file"):
                self.values.pop(key, None)
        if ca:
            self._bring_in("mqtt_ca", ca, AUTHORITY)

    def set_array(self, array: str) -> None:
        load_profile(array)
        self.values["array"] = array
        if Path(array).is_file():
            self._bring_in("array", Path(array), USERS_PROFILES / f"{Path(array).stem}.toml")

    def set_sound_model(self, given: str) -> None:
        self.values["sound_model"] = "off"
        if file := find_sound_model(given, None):
            SoundModel.read(file)
            self._bring_in("sound_model", file, SETTINGS / SOUND_MODEL)

    def broker(self) -> Broker | None:
        values, new = self.values, self._files.get(PASSWORD)
        return parse_broker(
            str(values.get("mqtt", LOCAL_BROKER)),
            values.get("mqtt_user"),
            new.decode().removesuffix("\n") if new else values.get("mqtt_password"),
            None if new else self._path("mqtt_password_file"),
            self._path("mqtt_ca"),
        )

    def names(self) -> Identity:
        get = self.values.get
        return names_from(get("node"), get("room"), get("home_assistant", DISCOVERY_PREFIX))

    def array(self) -> ArrayProfile | None:
        if not (array := self.values.get("array")):
            return None
        return load_profile(str(self._path("array")) if "/" in array else array)

    @property
    def home(self) -> Path:
        return self._path("state_dir") or self._root / SYSTEM_FOLDER

    def save(self) -> None:
        for path, content in self._files.items():
            self._root.write(path, content, secret=path == PASSWORD)
        text = HEADING if self.is_new else (self._root / CONFIG).read_text("utf-8-sig")
        document = tomlkit.parse(text)
        spelt = {setting_key(key): key for key in document}
        for key in {**self._saved, **self.values}:
            if key not in self.values:
                del document[spelt[key]]
            elif self.values[key] != self._saved.get(key):
                document[spelt.get(key, key)] = self.values[key]
        secret = "mqtt_password" in self.values or has_password(str(self.values.get("mqtt")))
        self._root.write(CONFIG, tomlkit.dumps(document).encode(), secret)

    def _bring_in(self, key: str, given: Path, place: Path) -> None:
        """Copy a file beside the config, since the service cannot read users' folders."""
        self.values[key] = str(place)
        self._given[key] = given
        self._files[place] = given.read_bytes()

    def _path(self, key: str) -> Path | None:
        return self._given.get(key) or (
            self._root / self.values[key] if key in self.values else None
        )
