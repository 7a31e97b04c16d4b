"""Reads WAV whose writer did not know the length, and put 0 or some 2 to 4 GB in the header."""

import io
import os
from typing import TYPE_CHECKING, BinaryIO

import soundfile

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

SAMPLE_BYTES = {"PCM_U8": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
PLACEHOLDER_BYTES = 0x7FFF0000
LONGEST_TRAILER_BYTES = 1 << 20  # tags that follow the samples of a truly long file


class _Tail(io.RawIOBase):
    """The rest of a file, as a file of its own."""

    def __init__(self, descriptor: int, start: int) -> None:
        self._file, self._start = io.FileIO(descriptor, closefd=False), start

    def readinto(self, buffer: "WriteableBuffer") -> int | None:
        return self._file.readinto(buffer)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset + self._start * (whence == os.SEEK_SET), whence) - self._start


def to_its_end(file: soundfile.SoundFile, source: BinaryIO) -> soundfile.SoundFile:
    """Reopen `file` as raw samples if the header that it has just read only guesses its length."""
    if file.format not in ("WAV", "WAVEX") or file.subtype not in SAMPLE_BYTES:
        return file
    declared, descriptor = file.frames * file.channels * SAMPLE_BYTES[file.subtype], source.fileno()
    if 0 < declared < PLACEHOLDER_BYTES:
        return file
    rest: int | _Tail = descriptor
    if source.seekable():
        start = os.lseek(descriptor, 0, os.SEEK_CUR)
        if declared and os.fstat(descriptor).st_size < start + declared + LONGEST_TRAILER_BYTES:
            return file
        rest = _Tail(descriptor, start)
    with file:
        layout = file.samplerate, file.channels, file.subtype, "LITTLE", "RAW"
    return soundfile.SoundFile(rest, "r", *layout, closefd=False)
