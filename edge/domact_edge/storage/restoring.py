"""Unpacks a backup beside a home, checks it, and puts it in the home's place.

The home changes at one moment, when its database is renamed. All that comes before only adds
files, so a restore that is killed leaves either the old home or the new one.
"""

import fcntl
import json
import logging
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

from domact_edge.core.errors import DomactError
from domact_edge.models import bundle
from domact_edge.storage import layout, rescue
from domact_edge.storage.archive import SETTINGS, Reader
from domact_edge.storage.backup import Backup, clips_in, label_of, private_file, sync_folder
from domact_edge.storage.bundles import copy_name
from domact_edge.storage.database import Damaged, Database
from domact_edge.storage.home import Home
from domact_edge.storage.layout import DATABASE, HomeInUse, StorageError, holds_a_home
from domact_edge.storage.migrations import VERSION, migrate

log = logging.getLogger(__name__)


@contextmanager
def locked(folder: Path, problem: str) -> Iterator[None]:
    """Hold the lock that a home's writer takes, without opening its database."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise HomeInUse(problem) from error
        yield
    finally:
        os.close(descriptor)


@contextmanager
def unpacked(reader: Reader, folder: Path) -> Iterator[Home]:
    """Yield a backup's home, checked and up to date, in a temporary folder within a home's."""
    staging, is_new = folder / layout.RESTORING, not folder.exists()
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):  # a restore that was killed left it
            layout.make_shared_folder(staging)
    except PermissionError as error:
        raise layout.no_permission(folder) from error
    if staging.is_symlink():
        raise DomactError(f"{staging} is a link; remove it")
    with locked(staging, f"another restore is under way in {folder}; wait for it to end"):
        umask = os.umask(0o007)  # the service must be able to use, and to erase, all of it
        try:
            shutil.rmtree(new := staging / "home", ignore_errors=True)
            new.mkdir()
            reader.unpack(new)
            _check(new, reader)
            with closing(Home(new, writable=True)) as home:
                if not home.writable:
                    raise StorageError(f"cannot upgrade the home in {reader.name}; check the disk")
                yield home
        finally:
            os.umask(umask)
            shutil.rmtree(staging, ignore_errors=True)
            if is_new:
                with suppress(OSError):  # it stays if the restore went through
                    folder.rmdir()


def settings_in(new: Path) -> dict[str, bytes]:
    files = (file for file in (new / SETTINGS).rglob("*") if file.is_file())
    return {str(file.relative_to(new / SETTINGS)): file.read_bytes() for file in files}


def keep(folder: Path, room: str | None, settings: Mapping[str, bytes]) -> Path | None:
    """Save the home and settings that are about to be replaced, as a backup in its folder."""
    if not holds_a_home(folder):
        if not any(settings.values()):
            return None
        migrate(Database(folder / DATABASE), folder).close()  # a backup must hold a home
    names = (folder / layout.REPLACED.replace("*", f"{number}.tar") for number in count(1))
    path = next(name for name in names if not name.exists())
    backup = Backup(folder, label_of(folder, room), settings)
    backup.require_room(folder, "keep the home that is replaced")
    with private_file(path) as file:
        backup.write(file)
    return path


def swap_in(new: Path, folder: Path) -> None:
    """Move an unpacked home into a folder whose lock is held. Clips that are there stay."""
    if not os.geteuid():  # root restores it, and the service goes on with it
        owner = folder.stat()
        for path in new.rglob("*"):
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
    for copy in new.glob("bundle-*"):
        if not _is_copy(there := folder / copy.name):
            shutil.rmtree(there, ignore_errors=True)
            copy.rename(there)
    for file in (*new.glob(layout.SOUND_MODEL), *clips_in(new)):
        parts = file.relative_to(new).parts
        paths = (Path(*parts[: depth + 1]) for depth in range(len(parts)))
        if file.exists() and (missing := [p for p in paths if not os.path.lexists(folder / p)]):
            shutil.move(new / missing[0], folder / missing[0])
    sync_folder(folder)
    # SQLite would play a crashed write of the old database into the new one.
    (folder / f"{DATABASE}-journal").unlink(missing_ok=True)
    (new / DATABASE).replace(folder / DATABASE)
    sync_folder(folder)


def _check(new: Path, reader: Reader) -> None:
    """Refuse a home that this version cannot run."""
    if not holds_a_home(new):
        raise reader.damaged("it holds no database")
    with suppress(Damaged), closing(Database(new / DATABASE)) as db:
        if db.column("PRAGMA user_version")[0] > VERSION:
            raise reader.newer()
        if not db.rows("SELECT 1 FROM sqlite_master WHERE name = 'lessons'"):
            raise reader.damaged("its database is not a home's")
    for copy in new.glob("bundle-*"):
        if not _is_copy(copy):
            if _format_of(copy) > bundle.FORMAT:
                raise reader.newer()
            raise reader.damaged(f"its {copy.name} is not whole")
    if rescue.is_damaged(new):  # the checksums matched, so it was the card that had failed
        rescue.set_aside(new)
        log.warning("the home was damaged when it was backed up; restoring what can be read")


def _is_copy(folder: Path) -> bool:
    with suppress(DomactError):
        return copy_name(bundle.Bundle(folder).verify()) == folder.name
    return False


def _format_of(copy: Path) -> int:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return int(json.loads((copy / bundle.MANIFEST).read_bytes())["format"])
    return 0
