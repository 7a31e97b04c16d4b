"""Writes and reads a backup's file: a tar archive with a label first and checksums last."""

import hashlib
import json
import os
import re
import shutil
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO

import msgspec

from domact_edge.core.errors import DomactError
from domact_edge.storage.layout import DATABASE, RECORDINGS, SOUND_MODEL, StorageError
from domact_edge.storage.snapshot import BLOCK_BYTES, copy_database

FORMAT = 1
TOP, LABEL, CHECKSUMS, SETTINGS = "domact-backup/", "label.json", "checksums.json", "settings"
PLAIN = r"(?!\.\.?(?:/|\Z))[^/\0]{1,255}"  # one part of a path, which leads nowhere else
NAMES = re.compile(
    rf"{re.escape(DATABASE)}|{re.escape(SOUND_MODEL)}|bundle-[0-9a-f]{{12}}/{PLAIN}"
    rf"|{RECORDINGS}/{PLAIN}/[0-9]{{8}}-[0-9]{{6}}\.wav|{SETTINGS}/(arrays/)?{PLAIN}"
)
LONGEST_JSON_BYTES = 64 << 20
SPARE_BYTES = 50_000_000  # a daemon on the same disk needs some room to go on writing


@dataclass(frozen=True)
class Label:
    epoch_s: int
    home: str
    """The home's id at the broker, or its folder if it has none yet."""
    room: str | None = None
    format: int = FORMAT


class Writer:
    def __init__(self, file: IO[bytes], label: Label) -> None:
        self._file, self._epoch_s, self._checksums = file, label.epoch_s, list[str]()
        self.add(LABEL, msgspec.json.encode(label))

    def add(self, name: str, content: bytes) -> None:
        self._file.write(self._header(name, len(content)) + content + _padding(len(content)))
        self._checksums.append(_checksum(name, map(zlib.crc32, _blocks(BytesIO(content)))))

    def add_database(self, path: Path) -> None:
        """Add a database that may be in use. Its size is known only once it has been copied."""
        file, start = self._file, self._file.tell()
        file.write(self._header(DATABASE, 0))
        size, crcs = copy_database(path, file)
        file.write(_padding(size))
        file.seek(start)
        file.write(self._header(DATABASE, size))
        file.seek(0, os.SEEK_END)
        self._checksums.append(_checksum(DATABASE, crcs))

    def finish(self) -> None:
        self.add(CHECKSUMS, json.dumps(self._checksums).encode())
        self._file.write(bytes(2 * tarfile.BLOCKSIZE))
        self._file.flush()
        os.fsync(self._file.fileno())

    def _header(self, name: str, size: int) -> bytes:
        entry = tarfile.TarInfo(TOP + name)
        entry.size, entry.mode, entry.mtime = size, 0o600, self._epoch_s
        return entry.tobuf(tarfile.GNU_FORMAT)  # its length does not depend on the size


class Reader:
    """Reads a backup once, from start to end, so that it may come through a pipe."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.name = name
        try:
            self._tar = tarfile.open(None, "r|*", file, BLOCK_BYTES)  # noqa: SIM115
            first = self._tar.next()
        except (tarfile.TarError, EOFError, TypeError):
            first = None
        if first is None or first.name != TOP + LABEL:
            raise DomactError(
                f"{name} is not a domact backup; give a file that `domact-edge backup` wrote"
            )
        with self._reading():
            content = self._json(first)
            if json.loads(content)["format"] > FORMAT:
                raise self.newer()
            self.label = msgspec.json.decode(content, type=Label)
        self._checksums = [_checksum(LABEL, map(zlib.crc32, _blocks(BytesIO(content))))]

    def unpack(self, folder: Path) -> None:
        """Write the files into an empty folder, and check them against their checksums."""
        with self._reading():
            while (entry := self._tar.next()) and entry.name != TOP + CHECKSUMS:
                name = entry.name.removeprefix(TOP)
                if not NAMES.fullmatch(name) or os.path.lexists(folder / name):
                    raise self.damaged(f"it holds {name[:100]!a}, which is no part of a home")
                require_room(folder, entry.size, f"unpack {self.name}")
                self._checksums.append(_checksum(name, self._extract(entry, folder / name)))
            if entry is None:
                raise self.damaged("it is cut short")
            if json.loads(self._json(entry)) != self._checksums:
                raise self.damaged("its checksums do not match")

    def damaged(self, why: str) -> DomactError:
        return DomactError(f"{self.name} is damaged: {why}; copy it again, or give another backup")

    def newer(self) -> DomactError:
        return DomactError(f"{self.name} is from a newer domact; upgrade domact, then restore it")

    def _extract(self, entry: tarfile.TarInfo, path: Path) -> list[int]:
        crcs, content = [], self._content(entry)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            for block in _blocks(content):
                crcs.append(zlib.crc32(block))
                file.write(block)
            file.flush()
            os.fsync(file.fileno())
        return crcs

    def _json(self, entry: tarfile.TarInfo) -> bytes:
        return self._content(entry).read(LONGEST_JSON_BYTES)

    def _content(self, entry: tarfile.TarInfo) -> IO[bytes]:
        if entry.type != tarfile.REGTYPE or (content := self._tar.extractfile(entry)) is None:
            raise self.damaged(f"{entry.name[:100]!a} in it is not a plain file")
        return content

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (tarfile.TarError, EOFError) as error:
            raise self.damaged("it is cut short, or cannot be unpacked") from error
        except (ValueError, KeyError, TypeError, msgspec.DecodeError) as error:
            raise self.damaged("its label or its checksums cannot be read") from error


def require_room(folder: Path, size: int, purpose: str) -> None:
    if (free := shutil.disk_usage(folder).free) < size + SPARE_BYTES:
        raise StorageError(
            f"no room to {purpose}: it takes {(size + SPARE_BYTES) / 1e6:.0f} MB, and the disk has "
            f"{free / 1e6:.0f} MB free; make room, or use another disk"
        )


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(BLOCK_BYTES), b"")


def _checksum(name: str, crcs: Iterable[int]) -> str:
    """Return a file's checksum from those of its blocks, so that one block can be rewritten."""
    return hashlib.sha256(os.fsencode(f"{name} {list(crcs)}")).hexdigest()[:16]


def _padding(size: int) -> bytes:
    return bytes(-size % tarfile.BLOCKSIZE)
