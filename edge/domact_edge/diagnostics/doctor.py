"""Finds what is wrong with a box, and says what to type."""

import os
import shlex
import shutil
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from domact_edge.audio.channels import no_signal
from domact_edge.audio.microphone import input_devices
from domact_edge.audio.profiles import load_profile
from domact_edge.audio.stream_address import is_stream
from domact_edge.control.requests import Snapshot
from domact_edge.control.socket import ask_daemon
from domact_edge.core.errors import DomactError
from domact_edge.diagnostics import hardware, probes, systemd
from domact_edge.models.sound_model import SoundModel
from domact_edge.mqtt.broker import Broker
from domact_edge.mqtt.identity import with_saved_id
from domact_edge.mqtt.offline import try_broker
from domact_edge.pipeline.learner import Learner
from domact_edge.storage import rescue
from domact_edge.storage.home import Home
from domact_edge.storage.layout import LEAST_FREE_BYTES, holds_a_home, no_permission
from domact_edge.storage.rooms import enabled_rooms
from domact_edge.storage.sound_model import find_sound_model
from domact_edge.storage.state import Identity

CLIPPING_DBFS = -8.0
MIXER = "a card's is in `alsamixer`, then F6 and F4, and a camera's in its own settings"


@dataclass(frozen=True)
class Finding:
    check: str
    ok: bool
    message: str
    warning: bool = False


class Caution(DomactError):
    """It works, but not as well as it could."""


@dataclass(frozen=True)
class DoctorSettings:
    folder: Path
    device: str
    stream_ca: Path | None
    array: str | None
    model: Path | None
    runtime: str
    sound_model: str | None
    broker: Callable[[], Broker | None]
    names: Identity
    """The node and the discovery prefix that the settings give."""
    secret_files: list[Path]
    """Those that hold the broker's or a camera's password."""


def examine(settings: DoctorSettings) -> Iterator[Finding]:
    """Run every check. A running daemon holds the microphone, so it is asked instead."""
    try:
        live = reply.details if (reply := ask_daemon(settings.folder, Snapshot())) else None
    except DomactError:  # the check of the home names the cause
        live = None
    checks: dict[str, Callable[[], str | None]] = {
        "board": _board,
        "service": lambda: _service(settings.folder, live),
        "home": lambda: _home(settings.folder, live),
        "model": lambda: _model(settings, live),
        "sound model": lambda: _sound_model(settings, live),
        "devices": lambda: None if is_stream(settings.device) else _devices(),
        "microphone": lambda: _live_microphone(live) if live else _microphone(settings),
        "broker": lambda: _live_broker(live) if live else _broker(settings),
        "password": lambda: _secrecy(settings.secret_files),
    }
    for name, check in checks.items():
        try:
            if message := check():
                yield Finding(name, True, message)
        except Caution as caution:
            yield Finding(name, True, str(caution), warning=True)
        except (DomactError, OSError) as error:
            yield Finding(name, False, str(error))


def _board() -> str:
    if trouble := hardware.throttling():
        raise DomactError(f"{', '.join(trouble)}; use the official power supply, and cool it")
    temperature = hardware.temperature_c()
    return hardware.board_name() + (f", {temperature:.0f} C" if temperature else "")


def _service(folder: Path, live: dict[str, Any] | None) -> str:
    if live:
        return "a daemon is running"
    own = [
        room.service
        for room in enabled_rooms()
        if Path(str(room.settings()["state_dir"])) == folder
    ]
    if not (own and systemd.is_booted()):
        return "not installed; `sudo domact-edge install` does that"
    if not systemd.is_active(service := own[0]):
        raise DomactError(
            f"not running; read `journalctl -u {service} -e`, then run "
            f"`sudo systemctl start {service}`"
        )
    return "running"


def _home(folder: Path, live: dict[str, Any] | None) -> str:
    if live and (notice := live.get("health", {}).get("notice")):
        raise DomactError(notice)
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if (free := shutil.disk_usage(nearest).free) < LEAST_FREE_BYTES:
        raise DomactError(
            f"{folder} has {free / 1e6:.0f} MB free; make room, as with "
            "`sudo journalctl --vacuum-size=50M`"
        )
    if os.statvfs(nearest).f_flag & os.ST_RDONLY:
        raise DomactError(f"{folder} is on a read-only disk; see `sudo dmesg`, and check the card")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise no_permission(folder)
    if not holds_a_home(folder):
        return f"none yet in {folder}"
    if not live and rescue.is_damaged(folder):
        raise DomactError(
            f"{folder} is damaged; start `domact-edge run`, which sets it aside and saves the rest"
        )
    return f"{folder}, with {free / 1e9:.1f} GB free"


def _model(settings: DoctorSettings, live: dict[str, Any] | None) -> str:
    if live and "health" in live:
        return "{model} on {runtime}".format(**live["health"])
    learner = Learner(Home(settings.folder), settings.model, settings.runtime, "off")
    if notice := learner.notice():
        raise DomactError(notice)
    return f"{learner.bundle.verify().id} on {learner.analyser.ran_on}"


def _sound_model(settings: DoctorSettings, live: dict[str, Any] | None) -> str:
    if live and live.get("health", {}).get("sound_model"):
        return "in use"
    if file := find_sound_model(settings.sound_model, settings.folder):
        SoundModel.read(file)
        return f"{file}; restart domact to use it" if live else str(file)
    cure = "remove `sound_model = off`" if settings.sound_model else "run `domact-edge model fetch`"
    return f"none. It adds sounds such as alarms and dogs, and helps before teaching; {cure}"


def _devices() -> str:
    return (
        ", ".join(input_devices())
        or "none listed; one that is in use, even by domact, does not show"
    )


def _microphone(settings: DoctorSettings) -> str:
    profile = load_profile(settings.array) if settings.array else None
    return judge_hearing(probes.try_microphone(settings.device, profile, settings.stream_ca))


def judge_hearing(hearing: probes.Hearing) -> str:
    """Return what was heard, or raise what is wrong with it."""
    if not hearing.working and is_stream(hearing.device):
        raise Caution(
            f"{hearing.device} is silent just now; make a noise, or turn its microphone up"
        )
    if not hearing.working:
        raise DomactError(f"{no_signal(hearing.profile)} ({MIXER})")
    return f"{hearing.device}: {_levels(hearing.levels_dbfs, hearing.working, hearing.firmware)}"


def _live_microphone(live: dict[str, Any]) -> str:
    health, levels = live.get("health", {}), live["channels_dbfs"]
    if health.get("microphone") == "muted":
        raise DomactError(health["reason"] or "muted; run `domact-edge mute --off`")
    if health.get("microphone") == "fault":
        raise DomactError(health["reason"])
    return _levels(levels, live["working_channels"], live["firmware"]) if levels else "being opened"


def _levels(levels_dbfs: list[float], working: list[int], firmware: str | None) -> str:
    described = ", ".join(
        f"{channel}: {level:.0f} dBFS {'ok' if channel in working else 'LEFT OUT'}"
        for channel, level in enumerate(levels_dbfs)
    )
    if not working:  # the daemon says so if that is a fault, and not a noise gate
        return "digital silence just now"
    if len(working) < len(levels_dbfs):
        raise DomactError(
            f"{described}; a channel is dead or far from the others, so check the array, or name "
            "its microphones with --array"
        )
    if min(levels_dbfs) > CLIPPING_DBFS:
        raise DomactError(f"{described}; that clips, so lower the capture volume ({MIXER})")
    if firmware:
        raise Caution(f"{described}; {firmware}")
    return described


def _broker(settings: DoctorSettings) -> str:
    if (broker := settings.broker()) is None:
        return "off"
    try_broker(broker, with_saved_id(settings.names, settings.folder))
    return f"logged in at {broker}, which takes its messages"


def _live_broker(live: dict[str, Any]) -> str:
    if live["broker_problem"]:
        raise DomactError(live["broker_problem"])
    return f"publishing under {live['prefix']}" if live["has_broker"] else "off"


def _secrecy(files: list[Path]) -> str | None:
    for file in files:
        if file.stat().st_mode & stat.S_IROTH:
            raise DomactError(
                f"every user can read it; run `sudo chmod o= {shlex.quote(str(file))}`"
            )
    return "closed to other users" if files else None
