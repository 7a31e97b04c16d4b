"""Finds out which board this is, and how it is doing."""

import platform
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomli

from domact_edge.audio.profiles import FIRMWARE_CONFIG
from domact_edge.core.errors import DomactError

BOARDS = FIRMWARE_CONFIG / "boards"
THROTTLING = ("under-voltage", "frequency capped", "throttled", "soft temperature limit")
SINCE_BOOT = 16  # the same four bits, this much higher, say that it has happened


@dataclass(frozen=True)
class BoardProfile:
    description: str
    models: list[str]
    """Parts of the name in the device tree."""
    settings: dict[str, Any] = field(default_factory=dict)
    """For a new config."""
    snippets: list[str] = field(default_factory=list)
    advice: str = ""


def board_name(root: Path = Path("/")) -> str:
    with suppress(OSError):
        return (root / "proc/device-tree/model").read_text().strip("\0")
    with suppress(OSError, StopIteration), (root / "proc/cpuinfo").open() as lines:
        name = next(line for line in lines if line.startswith("model name")).partition(":")[2]
        return f"{name.strip()} ({platform.machine()})"
    return platform.machine()


def board_profiles() -> dict[str, BoardProfile]:
    paths = sorted(BOARDS.glob("*.toml"))
    return {path.stem: BoardProfile(**tomli.loads(path.read_text())) for path in paths}


def find_board(asked: str | None, name: str) -> BoardProfile | None:
    """Return the profile that was asked for, or else the one for a board of that name."""
    profiles = board_profiles()
    if asked is None:
        return next((p for p in profiles.values() if any(part in name for part in p.models)), None)
    if asked.lower() not in profiles:
        raise DomactError(f"no board {asked}; give one of: {', '.join(profiles)}")
    return profiles[asked.lower()]


def temperature_c(root: Path = Path("/")) -> float | None:
    """Return the temperature of the hottest zone."""
    readings = []
    for zone in root.glob("sys/class/thermal/thermal_zone*/temp"):
        with suppress(OSError, ValueError, TypeError):  # a Jetson's sleeping zones do not answer
            readings.append(int(zone.read_bytes()) / 1000)
    return max(readings, default=None)


def throttling() -> list[str] | None:
    """Return what a Raspberry Pi's firmware reports, now or since boot, and None elsewhere."""
    try:
        answer = subprocess.run(["vcgencmd", "get_throttled"], capture_output=True, timeout=5)
        bits = int(answer.stdout.partition(b"=")[2], 16)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return [
        name if bits >> bit & 1 else f"{name} earlier"
        for bit, name in enumerate(THROTTLING)
        if (bits | bits >> SINCE_BOOT) >> bit & 1
    ]
