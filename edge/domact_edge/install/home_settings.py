"""Finds the settings that belong to a home, reads them for a backup, and puts them back."""

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from domact_edge.audio.profiles import USERS_PROFILES
from domact_edge.config import is_off, read_settings, setting_key
from domact_edge.install.layout import SETTINGS, Root
from domact_edge.install.service_config import PASSWORD, own_file
from domact_edge.models.bundle import MANIFEST, named_bundle
from domact_edge.mqtt.broker import holds_a_password
from domact_edge.storage import rooms
from domact_edge.storage.backup import private_file
from domact_edge.storage.layout import RESTORED_SETTINGS, SOUND_MODEL, SYSTEM_FOLDER, default_folder
from domact_edge.storage.rooms import InstalledRoom

CONFIG = "config.toml"
FILES = {
    "mqtt_password_file": PASSWORD,
    "mqtt_ca": "mqtt-ca.pem",
    "stream_ca": "stream-ca.pem",
    "array": "array.toml",
    "sound_model": SOUND_MODEL,
}
"""The keys that may name a file, and what that file is called in a backup."""
PROFILE = re.compile(r"arrays/(\w[\w -]*\.toml)")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Restored:
    """Settings that are ready to be written."""

    files: dict[Path, bytes]
    secrets: set[Path]
    lost_model: bool
    """Whether they named a bundle that this machine lacks."""


@dataclass(frozen=True)
class HomeSettings:
    """A home, its config, and the installed room that runs it, if there is one."""

    root: Root
    home: Path
    config: Path
    room: InstalledRoom | None

    @property
    def is_installed(self) -> bool:
        """Whether the config is the service's own."""
        return self.room is not None and self.config == self.root / self.room.config

    def values(self) -> dict[str, Any]:
        return read_settings(self.config) if self.config.is_file() else {}

    def read(self) -> dict[str, bytes]:
        """Return the config and the files that it names. One that cannot be read is left out."""
        paths = {CONFIG: self.config} if self.config.is_file() else {}
        for key, value in self.values().items():
            if key in FILES and (path := self._file_named(key, value)):
                paths[FILES[key]] = path
        for profile in (self.root / USERS_PROFILES).glob("*.toml") if self.room else ():
            paths[f"arrays/{profile.name}"] = profile
        files = {}
        for name, path in paths.items():
            try:
                files[name] = path.read_bytes()
            except OSError as error:
                log.warning("left out %s, which cannot be read: %s", path, error.strerror)
        return files

    def prepare(self, saved: Mapping[str, bytes], values: Mapping[str, Any]) -> Restored:
        """Fit a backup's settings to this machine. The backup chooses no folder to write in."""
        document, files = tomlkit.parse(saved[CONFIG].decode("utf-8-sig")), {}
        spelt = {setting_key(key): key for key in document}
        for name, content in saved.items() if self.is_installed else ():
            if (profile := PROFILE.fullmatch(name)) and not (
                path := self.root / USERS_PROFILES / profile[1]
            ).exists():
                files[path] = content
        secrets = {self.config} if holds_a_password(values) else set()
        for key, name in FILES.items():
            if name not in saved or not (named := self._file_named(key, values.get(key))):
                continue
            if (files.get(named) or _content(named)) != saved[name]:
                place = self._place_for(name)
                files[path := self._within_root(place)] = saved[name]
                document[spelt[key]] = str(place)
                secrets |= {path} if name == PASSWORD else set()
        if (state_dir := self._state_dir(values)) is not None:
            document[spelt.get("state_dir", "state_dir")] = state_dir
        elif "state_dir" in spelt:
            del document[spelt["state_dir"]]
        model = values.get("model") and named_bundle(self._within_root(Path(str(values["model"]))))
        if lost_model := bool(model and not (model / MANIFEST).is_file()):
            del document[spelt["model"]]
        files[self.config] = tomlkit.dumps(document).encode()
        return Restored(files, secrets, lost_model)

    def write(self, restored: Restored) -> None:
        for path, content in restored.files.items():
            if self.is_installed:
                self.root.write(path.relative_to(self.root / ""), content, path in restored.secrets)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                with private_file(path.resolve()) as file:
                    file.write(content)

    def _file_named(self, key: str, value: object) -> Path | None:
        """Return the file that a setting names. An array may be a profile's name instead."""
        if value is None or (key == "sound_model" and is_off(value)):
            return None
        if key == "array" and "/" not in str(value) and not str(value).endswith(".toml"):
            return None
        return self._within_root(Path(str(value)).expanduser())

    def _within_root(self, path: Path) -> Path:
        return self.root / path if self.is_installed and path.is_absolute() else path

    def _place_for(self, name: str) -> Path:
        """Return where a setting's file goes, and never in the place of another room's."""
        if not (self.room and self.is_installed):
            return self.config.with_name(f"{self.config.stem}.{name}")
        key, others = self.room.key, set(rooms.known_rooms(self.root / "")) - {self.room}
        if name == FILES["array"]:  # beside the rooms' configs, it would be taken for one
            return USERS_PROFILES / f"restored-{key or 'array'}.toml"
        usual = SETTINGS / name if name == SOUND_MODEL else own_file(self.room, name)
        used = {str(value) for other in others for value in other.settings().values()}
        return usual.with_name(f"restored.{usual.name}") if str(usual) in used else usual

    def _state_dir(self, saved: Mapping[str, Any]) -> str | None:
        """Return the setting that leads to this home, wherever the backup's home was."""
        if self.is_installed:
            return self.values().get("state_dir")
        is_usual = "state_dir" not in saved and self.home == default_folder().absolute()
        return None if is_usual else str(self.home)


def locate(
    root: Root, state_dir: Path | None, config: Path | None, name: str | None
) -> HomeSettings:
    """Return the home that the options mean, with its config unless that is another home's."""
    known = {room: _home_of(root, room) for room in rooms.known_rooms(root / "")}
    config = config.absolute() if config and (config.is_file() or not config.exists()) else None
    owner = next((room for room in known if _same(root / room.config, config)), None)
    named = read_settings(config).get("state_dir") if config and config.exists() else None
    configs_home = known[owner] if owner else Path(str(named)) if named else None
    home = state_dir or configs_home
    if home is None and known and (name or not config):
        home = known[_room_meant(list(known), name)]
    home = (home or default_folder()).absolute()
    room = next((room for room, folder in known.items() if _same(folder, home)), None)
    if config is None or owner or (configs_home and not _same(configs_home, home)):
        in_the_home = home / RESTORED_SETTINGS.replace("*", "toml")
        config = root / room.config if room else in_the_home
    return HomeSettings(root, home, config, room)


def _home_of(root: Root, room: InstalledRoom) -> Path:
    if (home := room.settings()["state_dir"]) is SYSTEM_FOLDER and not (
        root.staged or room.is_enabled
    ):
        return default_folder()  # the config was written by hand, and no service uses it
    return root / str(home)


def _room_meant(known: list[InstalledRoom], name: str | None) -> InstalledRoom:
    if name:
        if room := rooms.find_room(name, known):
            return room
        raise rooms.which_room(known, f"there is no room {name}")
    if len(enabled := [room for room in known if room.is_enabled] or known) > 1:
        raise rooms.which_room(enabled)
    return enabled[0]


def _same(path: Path, other: Path | None) -> bool:
    return other is not None and path.resolve() == other.resolve()


def _content(path: Path) -> bytes | None:
    with suppress(OSError):
        return path.read_bytes() if path.is_file() else None
    return None
