"""Copies a home's database while its daemon goes on writing it.

A reader that locked the file for the whole copy would make the daemon's writes fail, and SQLite's
own backup starts again at every write. So this copies with no lock, and then reads the file again
and rewrites the blocks that differ, until one whole pass has met no write.
"""

import logging
import os
import time
import zlib
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import IO

from domact_edge.core.errors import DomactError
from domact_edge.storage.database import Damaged, Database
from domact_edge.storage.layout import StorageError

BLOCK_BYTES = 1 << 20
SYNC_BLOCKS = 64  # the daemon's own writes would wait behind a longer backlog on the same disk
LIMIT_S = 2 * 3600  # the longest lesson, which writes at every window, lasts one hour
BUSY_LIMIT_S = 600
PATIENT_PASSES = 4

log = logging.getLogger(__name__)


def copy_database(path: Path, target: IO[bytes]) -> tuple[int, list[int]]:
    """Write a consistent copy at the target's position. Return its size and each block's CRC."""
    start, crcs, deadline = target.tell(), list[int](), time.monotonic() + LIMIT_S
    with path.open("rb", buffering=0) as source:
        for attempt in count():
            before = _version(path, source)
            size = os.fstat(source.fileno()).st_size
            del crcs[-(-size // BLOCK_BYTES) :]
            for index, offset in enumerate(range(0, size, BLOCK_BYTES)):
                block = os.pread(source.fileno(), min(BLOCK_BYTES, size - offset), offset)
                if crcs[index : index + 1] != [crc := zlib.crc32(block)]:
                    crcs[index : index + 1] = [crc]
                    target.seek(start + offset)
                    target.write(block)
                    if (index + 1) % SYNC_BLOCKS == 0:
                        _write_out(target)
            if _version(path, source) == before:
                break
            if attempt == PATIENT_PASSES:
                log.info("the daemon is writing often, as in a lesson; waiting for a pause")
            if time.monotonic() > deadline:
                raise DomactError("the home never stopped changing; stop its daemon, and try again")
    target.truncate(target.seek(start + size))
    return size, crcs


def _version(path: Path, source: IO[bytes]) -> tuple[bytes, int]:
    """Return a value that changes with every write, read at a moment when none is under way.

    SQLite counts commits in the header. The time also shows a write that was rolled back.
    """

    def read() -> tuple[bytes, int]:
        return os.pread(source.fileno(), 100, 0), os.fstat(source.fileno()).st_mtime_ns

    deadline = time.monotonic() + BUSY_LIMIT_S
    while True:
        try:
            with closing(Database(path)) as db:
                db.run("BEGIN")
                db.rows("SELECT 1 FROM sqlite_master")  # this locks it, and undoes a crashed write
                return read()
        except Damaged:  # nothing writes it, and its rows may still be rescued from the copy
            return read()
        except StorageError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise


def _write_out(target: IO[bytes]) -> None:
    """Write the copy to its disk, and drop it from the cache, which the next pass needs."""
    target.flush()
    os.fdatasync(target.fileno())
    os.posix_fadvise(target.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
