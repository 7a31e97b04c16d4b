"""Finds recordings, and reads them a block at a time from disk or from stdin."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import soundfile

from domact_edge.audio import ffmpeg
from domact_edge.audio.blocks import Block, Segmenter
from domact_edge.audio.format import MAX_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ, WINDOW_S
from domact_edge.audio.stream_address import PORTS
from domact_edge.audio.streamed_wav import to_its_end
from domact_edge.audio.windows import SHORTEST_S, Window, Windower
from domact_edge.core.errors import DomactError
from domact_edge.core.ndarrays import Floats

STDIN = Path("-")
SUFFIXES = {".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff"}
FORMATS = "WAV, FLAC, Ogg, MP3 or M4A"
BLOCK_S, LONGEST_BLOCK_FRAMES = 2, 32_000
LOUDEST_SAMPLE = 1e12  # floats scaled as 32-bit integers pass; the squares of more overflow
NAMED_A_KIND = 10  # of the files that are skipped

Stream = tuple[int, int, Iterator[Floats]]
"""A rate in hertz, a number of channels, and blocks of (frames, channels)."""

log = logging.getLogger(__name__)


def find_recordings(path: Path) -> list[Path]:
    """Return a file as it is, or the recordings under a folder. Log whatever else is there."""
    if not path.is_dir():
        return [path]
    found: list[Path] = []
    others: dict[str, list[str]] = {}
    for file in _walk(path, ()):
        if file.suffix.lower() in SUFFIXES | ffmpeg.SUFFIXES:
            found.append(file)
        else:
            others.setdefault(file.suffix.lower(), []).append(str(file))
    if not found:
        kinds = f", only {', '.join(filter(None, others)) or 'other'} files" if others else ""
        raise DomactError(f"{path} holds no recordings{kinds}; give a folder of {FORMATS} files")
    for names in others.values():
        more = f" and {len(names) - NAMED_A_KIND} more like them" * (len(names) > NAMED_A_KIND)
        log.warning("skipped, as not recordings: %s%s", ", ".join(names[:NAMED_A_KIND]), more)
    return found


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Yield the files under a folder by name, following links. Hidden ones are left out."""
    if (real := folder.resolve()) in above:
        log.warning("skipped %s, which links to a folder above it", folder)
        return
    try:
        entries = sorted(each for each in folder.iterdir() if not each.name.startswith("."))
    except OSError as error:
        log.warning("skipped %s: %s", folder, error.strerror)
        return
    if above and not entries:
        log.warning("skipped %s, which is empty", folder)
    for each in entries:
        yield from _walk(each, (*above, real)) if each.is_dir() else [each]


@contextmanager
def open_recording(path: Path) -> Iterator[Stream]:
    if str(path).partition(":/")[0].lower() in PORTS:  # its address may hold a password
        raise DomactError("a stream is not a recording; give it to `run` as --device")
    with ExitStack() as stack:
        try:
            by_ffmpeg = path.suffix.lower() in ffmpeg.SUFFIXES
            stream = stack.enter_context(ffmpeg.decode(path) if by_ffmpeg else _decode(path))
        except OSError as error:
            raise DomactError(
                f"cannot read {describe(path)}: {error.strerror}; check the path"
            ) from error
        rate_hz, channels, blocks = stream
        if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ or channels > MAX_CHANNELS:
            raise DomactError(
                f"{describe(path)} has {channels} channels at {rate_hz} Hz; convert it to at "
                f"most {MAX_CHANNELS} channels at {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz"
            )
        yield rate_hz, channels, (_checked(block, path) for block in blocks)


@contextmanager
def _decode(path: Path) -> Iterator[Stream]:
    with ExitStack() as stack:
        source = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb", 0))
        try:
            # By its suffix libsndfile knows an MP3 that starts with junk. It closes a descriptor
            # that it cannot read, so it gets one of its own.
            by_name = path.suffix.lower() == ".mp3"
            header = soundfile.SoundFile(bytes(path) if by_name else os.dup(source.fileno()))
            file = stack.enter_context(header if by_name else to_its_end(header, source))
        except soundfile.SoundFileError as error:
            raise DomactError(
                f"{describe(path)} is not audio that domact reads; give {FORMATS}"
            ) from error

        def blocks() -> Iterator[Floats]:
            frames = min(BLOCK_S * file.samplerate, LONGEST_BLOCK_FRAMES)
            try:
                while len(block := file.read(frames, dtype="float32", always_2d=True)):
                    yield block
            except soundfile.SoundFileError as error:
                raise DomactError(f"{describe(path)} is damaged; export it again") from error

        yield file.samplerate, file.channels, blocks()


def read_windows(path: Path, hop_s: float = WINDOW_S) -> Iterator[Window]:
    """Yield every whole window of a recording, or one looped window of a shorter recording."""
    with open_recording(path) as (rate_hz, channels, blocks):
        windower = Windower(rate_hz, channels, hop_s)
        for block in blocks:
            yield from windower.push(block)
        yield from _finish(windower, path)


def read_segments(
    path: Path, hop_s: float = WINDOW_S, on_arrival: Callable[[], None] = lambda: None
) -> Iterator[Block | Window]:
    """Yield the same windows, and between them the recording's blocks, as a microphone would."""
    with open_recording(path) as (rate_hz, channels, blocks):
        segmenter = Segmenter(rate_hz, channels, hop_s)
        for block in blocks:
            on_arrival()
            yield from segmenter.segments(block)
        yield from _finish(segmenter, path)


def _checked(block: Floats, path: Path) -> Floats:
    if not np.abs(block).max(initial=0) < LOUDEST_SAMPLE:
        raise DomactError(f"{describe(path)} has NaN or infinite samples; export it again")
    return block


def _finish(windower: Windower, path: Path) -> Iterator[Window]:
    yield from windower.finish()
    if not windower.windows:
        raise DomactError(f"{describe(path)} is under {SHORTEST_S} s long; give a longer recording")


def describe(path: Path) -> str:
    return "stdin" if path == STDIN else str(path)
