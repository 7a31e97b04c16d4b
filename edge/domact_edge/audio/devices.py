"""Resolves the ways that people spell an ALSA device to a card, and to PortAudio's name."""

import errno
import os
import re
from dataclasses import dataclass
from pathlib import Path

CARDS = Path("/proc/asound")
CAPTURE = NONBLOCK = 1
SPELLING = re.compile(
    r"(?P<plugin>hw|plughw):(?:CARD=)?(?P<card>[^,]+)(?:,\s*(?:DEV=)?(?P<device>\d+))?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Hardware:
    card: str
    """A number or an id."""
    device: int = 0
    plug: bool = False

    def __str__(self) -> str:
        return f"{'plughw' if self.plug else 'hw'}:CARD={self.card},DEV={self.device}"


def card_ids() -> dict[int, str]:
    return {
        int(path.parent.name.removeprefix("card")): path.read_text().strip()
        for path in CARDS.glob("card[0-9]*/id")
    }


def parse_hardware(name: str) -> Hardware | None:
    """Return the card that a name means, or None for anything else, such as a configured PCM."""
    if match := SPELLING.fullmatch(name.strip()):
        plug = match["plugin"].lower() == "plughw"
        return Hardware(match["card"].strip('"'), int(match["device"] or 0), plug)
    return Hardware(name) if name.isdecimal() or name in card_ids().values() else None


def card_number(card: str) -> int | None:
    if card.isdecimal():
        return int(card)
    return next((number for number, id_ in card_ids().items() if id_.lower() == card.lower()), None)


def find_device(name: str, listed: list[str]) -> str | None:
    """Return the PortAudio input device that is meant: by card, by name, or by part of one."""
    if name in listed:
        return name
    if hardware := parse_hardware(name):
        suffix = f"hw:{card_number(hardware.card)},{hardware.device})"
        return next((each for each in listed if each.endswith(suffix)), None)
    partial = [each for each in listed if name.lower() in each.lower()]
    return partial[0] if len(partial) == 1 else None


def hardware_of(listed_name: str) -> Hardware | None:
    """Return the card behind one of PortAudio's names, by its id, since numbers change."""
    match = re.search(r"\((plughw|hw):(\d+),(\d+)\)$", listed_name)
    if match is None:
        return None
    return Hardware(card_ids().get(int(match[2]), match[2]), int(match[3]), match[1] == "plughw")


def is_busy(name: str) -> bool:
    """Ask ALSA whether a device is busy, which PortAudio cannot tell from missing."""
    import ctypes

    hardware, alsa, handle = parse_hardware(name), ctypes.CDLL("libasound.so.2"), ctypes.c_void_p()
    pcm = f"hw:{card_number(hardware.card)},{hardware.device}" if hardware else name
    result = alsa.snd_pcm_open(ctypes.byref(handle), os.fsencode(pcm), CAPTURE, NONBLOCK)
    if result == 0:
        alsa.snd_pcm_close(handle)
    return bool(result == -errno.EBUSY)
