"""Turns examples of a sound into the bytes that a lesson stores, and those into taught sounds."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from domact_edge.core.errors import DomactError
from domact_edge.sounds.bands import BANDS, NEPERS_PER_DB, STEPS_PER_S, Excerpt
from domact_edge.sounds.repeats import repeated_sound
from domact_edge.sounds.short import ROWS, ShortSound
from domact_edge.sounds.steady import SteadySound, steady_sound

VERSION = 0
STEP_NEPERS = NEPERS_PER_DB / 2
LEAST_STEADY_S = 15

log = logging.getLogger(__name__)


class Packed(msgspec.Struct):
    version: int
    seconds: float | None
    """How long a short sound lasts. A steady one has none."""
    levels: bytes
    """Rows of BANDS, in steps of STEP_NEPERS under the peak."""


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
    recordings = [each.power for each in excerpts if len(each.power)]
    if not recordings:
        raise DomactError("heard nothing to learn from; make the sound, and teach it again")
    short, times = repeated_sound(recordings)
    if short and times > 1:
        return SoundLesson(pack(short), f"a short sound, heard {times} times")
    seconds = sum(map(len, recordings)) / STEPS_PER_S
    if short or seconds < LEAST_STEADY_S:
        raise DomactError("heard the sound only once; give three examples, or a minute of it")
    steady = steady_sound(np.concatenate(recordings))
    return SoundLesson(pack(steady), f"a steady sound, heard for {seconds:.0f} s")


def pack(sound: ShortSound | SteadySound) -> bytes:
    is_short = isinstance(sound, ShortSound)
    levels = np.log(sound.template + 1e-20) if isinstance(sound, ShortSound) else sound.spectra
    steps = ((levels.max() - levels) / STEP_NEPERS).round().clip(0, 255).astype(np.uint8)
    seconds = sound.seconds if is_short and isinstance(sound, ShortSound) else None
    return msgspec.msgpack.encode(Packed(VERSION, seconds, steps.tobytes()))


def unpack(content: bytes) -> ShortSound | SteadySound | None:
    """Undo `pack`. Return None if the bytes are damaged, or of another version."""
    try:
        packed = msgspec.msgpack.decode(content, type=Packed)
        steps = np.frombuffer(packed.levels, np.uint8).reshape(-1, BANDS)
        levels = steps.astype(np.float32) * -STEP_NEPERS
        if packed.version != VERSION or not len(steps):
            return None
        if packed.seconds is None:
            return SteadySound(levels)
        return ShortSound(np.exp(levels).reshape(ROWS, BANDS), packed.seconds)
    except (msgspec.DecodeError, ValueError):
        return None


def unpack_all(taught: Iterable[TaughtSound]) -> list[tuple[str, ShortSound | SteadySound]]:
    """Return what each lesson learned, with its sound's name. A damaged one is left out."""
    learned = []
    for sound in taught:
        for content in sound.lessons:
            if each := unpack(content):
                learned.append((sound.name, each))
            else:
                log.warning("a lesson of the sound %s cannot be read; teach it again", sound.name)
    return learned
