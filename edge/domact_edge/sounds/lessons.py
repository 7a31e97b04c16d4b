"""Turns examples of a sound into the bytes that a lesson stores, and those into taught sounds."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from domact_edge.sounds.bands import BANDS, NEPERS_PER_DB, Excerpt
from domact_edge.sounds.learning import learn
from domact_edge.sounds.short import ShortSound
from domact_edge.sounds.steady import SteadySound
from domact_edge.sounds.templates import ROWS

VERSION = 1
STEP_NEPERS = NEPERS_PER_DB / 2
USED_A_SOUND = 8  # of its newest lessons

log = logging.getLogger(__name__)


class Packed(msgspec.Struct):
    version: int
    seconds: int | None
    """How long a short sound lasts. A steady one has none."""
    tables: list[bytes]
    """Each has rows of BANDS, in steps of STEP_NEPERS under the peak."""


@dataclass(frozen=True)
class SoundLesson:
    content: bytes
    """What the home stores."""
    summary: str
    """What was learned, such as `a short sound, heard 3 times`."""


@dataclass(frozen=True)
class TaughtSound:
    name: str
    occupied: bool
    """Whether a person must be making it."""
    lessons: tuple[bytes, ...]
    """The `content` of each of its lessons, oldest first."""


def learn_sound(excerpts: Sequence[Excerpt]) -> SoundLesson:
    """Learn a short or a steady sound, whichever the excerpts hold, or say why neither is there."""
    sound, summary = learn(excerpts)
    return SoundLesson(pack(sound), summary)


def pack(sound: ShortSound | SteadySound) -> bytes:
    if isinstance(sound, ShortSound):
        seconds, tables = sound.seconds, [*np.log(sound.templates)]
    else:
        seconds, tables = None, [sound.quick, sound.slow, sound.least]
    peak = max(table.max() for table in tables)
    steps = [((peak - table) / STEP_NEPERS).round().clip(0, 255) for table in tables]
    content = [each.astype(np.uint8).tobytes() for each in steps]
    return msgspec.msgpack.encode(Packed(VERSION, seconds, content))


def unpack(content: bytes) -> ShortSound | SteadySound | None:
    """Undo `pack`. Return None if the bytes are damaged, or of another version."""
    try:
        packed = msgspec.msgpack.decode(content, type=Packed)
        if packed.version != VERSION or not all(packed.tables):
            return None
        tables = [
            np.frombuffer(each, np.uint8).reshape(-1, BANDS).astype(np.float32) * -STEP_NEPERS
            for each in packed.tables
        ]
        if packed.seconds is None:
            quick, slow, least = tables
            return SteadySound(quick, slow, least)
        templates = np.stack([(each - each.max()).reshape(ROWS, BANDS) for each in tables])
        return ShortSound(np.exp(templates), packed.seconds)
    except (msgspec.DecodeError, ValueError):
        return None


def unpack_all(taught: Iterable[TaughtSound]) -> list[tuple[str, ShortSound | SteadySound]]:
    """Return what each lesson learned, with its sound's name. A damaged one is left out."""
    learned = []
    for sound in taught:
        for content in sound.lessons[-USED_A_SOUND:]:
            if each := unpack(content):
                learned.append((sound.name, each))
            else:
                log.warning("a lesson of the sound %s cannot be read; teach it again", sound.name)
    return learned
