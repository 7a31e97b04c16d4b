"""Installs, upgrades and removes the service."""

import json
import logging
import os
import shutil
from contextlib import closing, suppress
from pathlib import Path

from domact_edge.audio.profiles import FIRMWARE_CONFIG
from domact_edge.board import layout, probes, systemd
from domact_edge.board.code import install_code, shipped_file
from domact_edge.board.layout import ACCOUNT, CODE, Root
from domact_edge.board.service_config import ServiceConfig
from domact_edge.board.systemd import SERVICE, UNIT, systemctl
from domact_edge.core.errors import DomactError
from domact_edge.events.home_assistant import Device
from domact_edge.events.messages import RETAINED, node_prefix
from domact_edge.home import rescue
from domact_edge.home.bundles import COPIES
from domact_edge.home.folder import DATABASE, ENGINES, OFFERED, RECORDINGS, SOCKET, SYSTEM_FOLDER
from domact_edge.home.store import Store

ELSEWHERE = UNIT.with_name(f"{SERVICE}.d") / "50-state-dir.conf"
FOR_THE_GPU = ELSEWHERE.with_name("50-gpu.conf")

log = logging.getLogger(__name__)


def install(root: Root, config: ServiceConfig, source: str | None, snippets: list[str]) -> None:
    """With no `source`, the code is left as it is."""
    os.umask(0o022)
    if source:
        log.info("installing the code in %s, which takes a few minutes on a board", root / CODE)
        install_code(root, source)
    if not root.staged and systemd.is_installed():
        systemctl("stop", SERVICE)
    if (config.home / DATABASE).exists() and not rescue.is_damaged(config.home / DATABASE):
        backup, owner = rescue.back_up(config.home), (config.home / DATABASE).stat()
        os.chown(backup, owner.st_uid, owner.st_gid)
        log.info("backed up the home as %s", backup)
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
            probes.try_broker(broker)
        except DomactError as error:
            raise DomactError(f"{error}. To remove domact anyway, give --no-broker") from error
    if not root.staged and systemd.is_installed():
        systemctl("stop", SERVICE)
    if broker:
        probes.clear_retained(broker, _retained_topics(config))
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
        _erase_home(config.home)
    for folder in (layout.SETTINGS, SYSTEM_FOLDER, CODE) if purge else (CODE,):
        shutil.rmtree(root / folder, ignore_errors=True)


def _add_accounts(root: Root) -> None:
    """Whoever ran sudo joins the group, and can then teach from their own shell."""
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
    """The unit may write only in the usual home."""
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
    with closing(Store(config.home, writable=False)) as store:
        if (node_id := store.note("node_id")) is None:
            return []  # it has never run
    prefix = node_prefix(str(config.values.get("node", node_id)))
    device = Device(node_id, None, prefix, config.values.get("home_assistant", "homeassistant"))
    # `status` comes last: it is acknowledged, and so vouches for the rest.
    return [
        device.topic,
        *(prefix + topic for topic in sorted(RETAINED - {"status"})),
        f"{prefix}status",
    ]


def _erase_home(folder: Path) -> None:
    """Only what domact put there, since the user may have chosen a folder that holds more."""
    for pattern in (
        f"{DATABASE}*",
        rescue.BACKUPS,
        rescue.DAMAGED,
        COPIES,
        f"{COPIES}-*",
        OFFERED,
        RECORDINGS,
        ENGINES,
        SOCKET,
    ):
        for path in folder.glob(pattern):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
