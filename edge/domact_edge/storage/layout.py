"""Says where a home is, and what its files are called."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from domact_edge.core.errors import DomactError

DATABASE = "home.sqlite"
BACKUPS = "home.backup-*.sqlite"
DAMAGED = "home.damaged-*.sqlite"
RESCUED = "home.rescued"
REPLACED = "home.replaced-*"
RESTORED_SETTINGS = "restored.*"
RECORDINGS = "recordings"
ENGINES = "engines"
SOUND_MODEL = "yamnet.tflite"
STAGING = ".domact-staging-"
RESTORING = f"{STAGING}restore"
SOCKET = "control.sock"
SYSTEM_FOLDER = Path("/var/lib/domact")
LEAST_FREE_BYTES = 200_000_000


class StorageError(DomactError):
    """The disk or the database refused."""


class HomeInUse(DomactError):
    """Another process holds the home's lock."""


def default_folder() -> Path:
    """Return the service's home where one is installed, or else the user's own."""
    if SYSTEM_FOLDER.exists():
        return SYSTEM_FOLDER
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "domact"


def holds_a_home(folder: Path) -> bool:
    try:
        return (folder / DATABASE).exists() and (folder / DATABASE).stat().st_size > 0
    except PermissionError as error:
        raise no_permission(folder) from error


def create_private(path: Path) -> None:
    """Make an empty file for the service and its group, who take turns to write a home."""
    path.touch(0o600)
    path.chmod(0o660)


def make_shared_folder(folder: Path) -> Path:
    """Make a folder that the group may write, whatever the umask."""
    folder.mkdir(0o770)
    # The service's umask needs no chmod, and its sandbox refuses one that keeps the set-group bit.
    if not (mode := folder.stat().st_mode) & stat.S_IWGRP:
        folder.chmod(mode | stat.S_IRWXG)
    return folder


@contextmanager
def staging_folder(home: Path) -> Iterator[Path]:
    """Yield a new temporary folder in a home, for what must appear there whole or not at all."""
    home.mkdir(0o700, parents=True, exist_ok=True)
    folder = make_shared_folder(home / f"{STAGING}{os.urandom(6).hex()}")
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def no_permission(folder: Path | None) -> DomactError:
    return DomactError(
        f"no permission for the home in {folder}; join its group (sudo adduser $USER domact, then "
        "log in again or run `newgrp domact`), or give another --state-dir"
    )
