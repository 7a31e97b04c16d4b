"""Recordings on disk or on stdin, read a block at a time."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import soundfile

from domact_edge.audio.format import MAX_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ, WINDOW_S
from domact_edge.audio.streamed_wav import to_its_end
from domact_edge.audio.windows import SHORTEST_S, Window, Windower
from domact_edge.core.errors import DomactError

STDIN = Path("-")
AUDIO_SUFFIXES = {".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff"}
FORMATS = "WAV, FLAC, Ogg or MP3"
BLOCK_FRAMES = 32_000
LOUDEST_SAMPLE = 1e12  # floats scaled as 32-bit integers pass; the squares of more overflow


def find_recordings(path: Path) -> list[Path]:
    """A file as it is, or the recordings anywhere under a folder, by name."""
    if not path.is_dir():
        return [path]
    found = sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in AUDIO_SUFFIXES
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
        and not file.is_dir()
    )
    if not found:
        raise DomactError(f"{path} holds no recordings; give a folder of {FORMATS} files")
    return found


@contextmanager
def open_recording(path: Path) -> Iterator[soundfile.SoundFile]:
    name = describe(path)
    with ExitStack() as stack:
        try:
            source = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb", 0))
            # By its suffix libsndfile knows an MP3 that starts with junk. It closes a descriptor
            # that it cannot read, so it gets one of its own.
            by_name = path.suffix.lower() == ".mp3"
            header = soundfile.SoundFile(bytes(path) if by_name else os.dup(source.fileno()))
            file = stack.enter_context(header if by_name else to_its_end(header, source))
        except OSError as error:
            raise DomactError(f"cannot read {name}: {error.strerror}; check the path") from error
        except soundfile.SoundFileError as error:
            raise DomactError(f"{name} is not audio that domact reads; give {FORMATS}") from error
        if not MIN_RATE_HZ <= file.samplerate <= MAX_RATE_HZ or file.channels > MAX_CHANNELS:
            raise DomactError(
                f"{name} has {file.channels} channels at {file.samplerate} Hz; convert it to at "
                f"most {MAX_CHANNELS} channels at {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz"
            )
        yield file


def read_windows(path: Path, hop_s: float = WINDOW_S) -> Iterator[Window]:
    """Every whole window of a recording, or one looped window of a shorter recording."""
    any_window = False
    with open_recording(path) as file:
        windower = Windower(file.samplerate, file.channels, hop_s)
        while True:
            try:
                block = file.read(BLOCK_FRAMES, dtype="float32", always_2d=True)
            except soundfile.SoundFileError as error:
                raise DomactError(f"{describe(path)} is damaged; export it again") from error
            if not np.abs(block).max(initial=0) < LOUDEST_SAMPLE:
                raise DomactError(f"{describe(path)} has NaN or infinite samples; export it again")
            for window in windower.push(block) if len(block) else windower.finish():
                any_window = True
                yield window
            if not len(block):
                break
    if not any_window:
        raise DomactError(f"{describe(path)} is under {SHORTEST_S} s long; give a longer recording")


def describe(path: Path) -> str:
    return "stdin" if path == STDIN else str(path)
