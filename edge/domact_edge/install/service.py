"""Installs, upgrades and removes the rooms' services."""

import logging
import os
import shutil
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from domact_edge.audio.profiles import FIRMWARE_CONFIG
from domact_edge.core.errors import DomactError
from domact_edge.diagnostics import systemd
from domact_edge.install import layout, rooms
from domact_edge.install.code import install_code
from domact_edge.install.layout import ACCOUNT, CODE, Root
from domact_edge.install.service_config import PASSWORD, ServiceConfig, own_file
from domact_edge.mqtt.identity import retained_topics
from domact_edge.mqtt.messages import Message
from domact_edge.mqtt.offline import send_retained, try_broker
from domact_edge.storage import rescue
from domact_edge.storage.erasing import erase_folder
from domact_edge.storage.home import Home
from domact_edge.storage.layout import SOUND_MODEL, SYSTEM_FOLDER, holds_a_home
from domact_edge.storage.rooms import HOMES, enabled_rooms, known_rooms

log = logging.getLogger(__name__)


def install(
    root: Root, configs: list[ServiceConfig], source: str | None, snippets: list[str]
) -> None:
    """Install or upgrade some rooms, and start them. With no `source`, the code stays as it is."""
    os.umask(0o022)
    if source:
        log.info("installing the code in %s, which takes a few minutes on a board", root / CODE)
        install_code(root, source)
    _add_accounts(root)
    _add_snippets(root, snippets)
    rooms.write_units(root)
    root.link(layout.COMMAND, CODE / "bin/domact-edge")
    for config in configs:
        root.systemctl("daemon-reload")
        root.systemctl("stop", config.room.service)
        if holds_a_home(config.home) and not rescue.is_damaged(config.home):
            log.info("backed up the home as %s", rescue.back_up(config.home))
        config.save()
        rooms.enable(
            root, config.room, Path(config.values.get("state_dir", config.room.usual_home))
        )
        root.systemctl("daemon-reload")
        root.systemctl("start", config.room.service)


def uninstall(root: Root, configs: list[ServiceConfig], purge: bool, tell_broker: bool) -> bool:
    """Remove some rooms. If they were the last, remove domact itself too, and return true."""
    brokers = [config.broker() if tell_broker else None for config in configs]
    for each in filter(None, brokers):
        try:
            try_broker(each)
        except DomactError as error:
            raise DomactError(f"{error}. To remove domact anyway, give --no-broker") from error
    for config, broker in zip(configs, brokers, strict=True):
        if (root / rooms.UNIT).exists():
            root.systemctl("stop", config.room.service)
        if broker:
            send_retained(broker, [Message(topic, "", True) for topic in _retained_topics(config)])
        rooms.disable(root, config.room)
        if purge:
            _purge(root, config)
    if last := not enabled_rooms(root / ""):
        snippets = (
            (root / folder).glob("[67][01]-domact-*") for folder in layout.SNIPPETS.values()
        )
        root.remove(
            *(Path("/") / file.relative_to(root / "") for some in snippets for file in some)
        )
        root.remove(rooms.UNIT, rooms.TEMPLATE, *rooms.FOR_THE_GPU, layout.COMMAND, layout.ACCOUNTS)
    root.systemctl("daemon-reload")
    if not known_rooms(root / ""):
        (root / SYSTEM_FOLDER / SOUND_MODEL).unlink(missing_ok=True)
        shutil.rmtree(root / layout.SETTINGS, ignore_errors=True)
        for folder in (SYSTEM_FOLDER, HOMES):
            with suppress(OSError):  # it stays if the user has put something in it
                (root / folder).rmdir()
    if last:
        shutil.rmtree(root / CODE, ignore_errors=True)
    return last


def _purge(root: Root, config: ServiceConfig) -> None:
    """Erase a room's home and settings, but no file that another room uses."""
    erase_folder(config.home)
    if config.home != root / SYSTEM_FOLDER:
        (config.home / SOUND_MODEL).unlink(missing_ok=True)
    with suppress(OSError):
        (root / config.room.usual_home).rmdir()
    root.remove(config.room.config)
    used = {str(value) for room in known_rooms(root / "") for value in room.settings().values()}
    own = (own_file(config.room, name) for name in (PASSWORD, "mqtt-ca.pem", "stream-ca.pem"))
    root.remove(*(file for file in own if str(file) not in used))


def _add_accounts(root: Root) -> None:
    """Add the service's user. Whoever ran sudo joins its group, and can then teach."""
    lines = [f'u {ACCOUNT} - "domact listener" {SYSTEM_FOLDER}']
    if not root.staged and (user := os.environ.get("SUDO_USER", "root")) != "root":
        lines.append(f"m {user} {ACCOUNT}")
    root.write(layout.ACCOUNTS, "".join(f"{line}\n" for line in lines).encode())
    if not root.staged or (not os.geteuid() and (root / "/etc/passwd").exists()):
        place = ["--root", str(root / "")] if root.staged else []
        systemd.run("systemd-sysusers", *place, layout.ACCOUNTS.name, cure="install systemd")


def _add_snippets(root: Root, snippets: list[str]) -> None:
    for snippet in map(Path, dict.fromkeys(snippets)):
        file = FIRMWARE_CONFIG / snippet
        if (folder := layout.SNIPPETS.get(snippet.parent.name)) is None:
            log.info("check that the boot config.txt has this:\n%s", file.read_text().strip())
        elif not (root / (folder / file.name)).exists():  # else it may have been edited
            root.write(folder / file.name, file.read_bytes())
            log.info("added %s, which counts from the next plug-in or boot", folder / file.name)


def _retained_topics(config: ServiceConfig) -> list[str]:
    """Return the topics that the service last published, or would under its settings."""
    with closing(Home(config.home)) as home:
        saved = home.state.identity
    if saved is None:  # it has never run
        return []
    return retained_topics(saved if saved.broker else replace(config.names(), id=saved.id))
