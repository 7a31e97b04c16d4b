"""Installs, upgrades and removes the service."""

import json
import logging
import os
import shutil
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from domact_edge.audio.profiles import FIRMWARE_CONFIG
from domact_edge.core.errors import DomactError
from domact_edge.diagnostics import systemd
from domact_edge.diagnostics.systemd import SERVICE, UNIT, systemctl
from domact_edge.install import layout
from domact_edge.install.code import install_code, shipped_file
from domact_edge.install.layout import ACCOUNT, CODE, Root
from domact_edge.install.service_config import ServiceConfig
from domact_edge.mqtt.identity import retained_topics
from domact_edge.mqtt.messages import Message
from domact_edge.mqtt.offline import send_retained, try_broker
from domact_edge.storage import rescue
from domact_edge.storage.erasing import erase_folder
from domact_edge.storage.home import Home
from domact_edge.storage.layout import SYSTEM_FOLDER, holds_a_home

ELSEWHERE = UNIT.with_name(f"{SERVICE}.d") / "50-state-dir.conf"
FOR_THE_GPU = ELSEWHERE.with_name("50-gpu.conf")

log = logging.getLogger(__name__)


def install(root: Root, config: ServiceConfig, source: str | None, snippets: list[str]) -> None:
    """Install or upgrade the service, and start it. With no `source`, the code stays as it is."""
    os.umask(0o022)
    if source:
        log.info("installing the code in %s, which takes a few minutes on a board", root / CODE)
        install_code(root, source)
    if not root.staged and systemd.is_installed():
        systemctl("stop", SERVICE)
    if holds_a_home(config.home) and not rescue.is_damaged(config.home):
        log.info("backed up the home as %s", rescue.back_up(config.home))
    _add_accounts(root)
    config.save()
    _add_snippets(root, snippets)
    root.write(UNIT, shipped_file(root, f"systemd/{SERVICE}").read_bytes())
    _open_the_sandbox_to(root, config.values.get("state_dir"))
    root.link(layout.COMMAND, CODE / "bin/domact-edge")
    root.link(layout.ENABLED, UNIT)
    if not root.staged:
        systemctl("daemon-reload")
        systemctl("start", SERVICE)


def uninstall(root: Root, config: ServiceConfig, purge: bool, tell_broker: bool) -> None:
    if not ((root / UNIT).exists() or (purge and (root / layout.CONFIG).exists())):
        raise DomactError(f"domact is not installed in {root.folder}; there is nothing to remove")
    broker = config.broker() if tell_broker else None
    if broker:
        try:
            try_broker(broker)
        except DomactError as error:
            raise DomactError(f"{error}. To remove domact anyway, give --no-broker") from error
    if not root.staged and systemd.is_installed():
        systemctl("stop", SERVICE)
    if broker:
        send_retained(broker, [Message(each, "", True) for each in _retained_topics(config)])
    ours = [
        layout.SNIPPETS[f.parent.name] / f.name
        for f in FIRMWARE_CONFIG.glob("*/*")
        if f.parent.name in layout.SNIPPETS
    ]
    for file in (
        layout.ENABLED,
        UNIT,
        ELSEWHERE,
        FOR_THE_GPU,
        layout.COMMAND,
        layout.ACCOUNTS,
        *ours,
    ):
        (root / file).unlink(missing_ok=True)
    with suppress(OSError):  # it stays if the user has put something in it
        (root / ELSEWHERE.parent).rmdir()
    if not root.staged:
        systemctl("daemon-reload")
    if purge:
        erase_folder(config.home)
        with suppress(OSError):  # likewise
            (root / SYSTEM_FOLDER).rmdir()
    for folder in (layout.SETTINGS, CODE) if purge else (CODE,):
        shutil.rmtree(root / folder, ignore_errors=True)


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
            lines = [line for line in file.read_text().splitlines() if not line.startswith("#")]
            log.info("check that the boot config.txt has: %s", ", ".join(lines))
        elif not (root / (folder / file.name)).exists():  # else it may have been edited
            root.write(folder / file.name, file.read_bytes())
            log.info("added %s, which counts from the next plug-in or boot", folder / file.name)


def _open_the_sandbox_to(root: Root, state_dir: str | None) -> None:
    """Let the unit write a home that is not in the usual place."""
    if state_dir is None or Path(state_dir) == SYSTEM_FOLDER:
        (root / ELSEWHERE).unlink(missing_ok=True)
        return
    quoted = json.dumps(state_dir, ensure_ascii=False).replace("%", "%%")
    root.write(ELSEWHERE, f"[Service]\nReadWritePaths={quoted}\n".encode())
    if not root.staged and not Path(state_dir).exists():
        Path(state_dir).mkdir(parents=True)
        shutil.chown(state_dir, ACCOUNT, ACCOUNT)
        Path(state_dir).chmod(0o2770)


def _retained_topics(config: ServiceConfig) -> list[str]:
    """Return the topics that the service last published, or would under its settings."""
    with closing(Home(config.home)) as home:
        saved = home.state.identity
    if saved is None:  # it has never run
        return []
    return retained_topics(saved if saved.broker else replace(config.names(), id=saved.id))
